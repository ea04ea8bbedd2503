"""Works out outcomes, statuses and groups. It reads and writes nothing itself."""
