"""Makes a plan, claims its work and sends it to the scheduler."""
