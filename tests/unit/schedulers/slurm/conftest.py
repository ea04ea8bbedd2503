import pytest

from rowpy.schedulers.slurm.discovery import cluster_file


@pytest.fixture
def no_slurm_conf(monkeypatch):
    """In-process discovery then identifies by host name, and must not look that up."""
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    monkeypatch.setattr(cluster_file, "this_host", lambda: "login03")
    monkeypatch.setattr(cluster_file, "full_host_name", lambda: "login03.hpc2.example.org")
