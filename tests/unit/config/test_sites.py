"""Where clusters and launchers come from."""

import pytest

from rowpy.config import sites
from rowpy.config.launchers import Launcher, launchers_on
from rowpy.config.sites import all_clusters, choose_cluster
from rowpy.support.errors import ConfigError


def cluster(name, identify="always = false", more=""):
    return f'[[cluster]]\nname = "{name}"\nscheduler = "slurm"\nidentify.{identify}\n{more}\n'


@pytest.mark.parametrize(
    ("variable", "value", "name"),
    [
        ("LMOD_SYSTEM_NAME", "andes", "andes"),
        ("RCAC_CLUSTER", "anvil", "anvil"),
        ("LMOD_SYSTEM_NAME", "Delta", "delta"),
        ("LMOD_SYSTEM_NAME", "frontier", "frontier"),
        ("CLUSTER_NAME", "greatlakes", "greatlakes"),
        ("LMOD_SYSTEM_NAME", "delta", "none"),
    ],
)
def test_rows_clusters_are_identified_by_their_variables(home, variable, value, name):
    home.clusters("")
    home.env[variable] = value
    assert choose_cluster(None).name == name


def test_files_are_read_in_order_with_the_built_in_ones_last(home):
    home.config("rowpy/clusters.toml", cluster("1"))
    home.config("rowpy/clusters.d/b.toml", cluster("3"))
    home.config("rowpy/clusters.d/a.toml", cluster("2"))
    home.config("rowpy/clusters.d/.a.toml", "an editor's copy")
    home.config("rowpy/clusters.d/a.toml~", "an editor's copy")
    home.clusters(cluster("4"))
    folders = [home.write(f"{n}/site.toml", cluster(n)).parent for n in "56"]
    home.env["ROW_CLUSTERS_PATH"] = f"{folders[0]}::{home.root}/missing:{folders[1]}"
    names = [cluster.name for cluster in all_clusters()]
    assert (names[:7], names[-1]) == ([*"123456", "andes"], "none")


def test_the_home_folder_stands_in_for_row_home(home):
    home.clusters(cluster("mine", "always = true"))
    del home.env["ROW_HOME"]
    assert choose_cluster(None).name == "mine"


def test_a_users_cluster_replaces_a_built_in_one_without_merging(home):
    home.clusters(cluster("delta"))
    assert choose_cluster("delta").partition == choose_cluster("delta").submit_options == ()


def test_a_users_host_name_comes_before_a_built_in_variable(home, monkeypatch):
    monkeypatch.setattr(sites, "full_host_name", lambda: "login1.delta.example")
    home.env["LMOD_SYSTEM_NAME"] = "Delta"
    home.clusters(cluster("mine", 'by_hostname = "*.delta.example"'))
    assert choose_cluster(None).name == "mine"


def test_an_unknown_cluster_gets_a_suggestion(home):
    with pytest.raises(ConfigError, match=r"No cluster is named 'detla'\. Did you mean 'delta'"):
        choose_cluster("detla")


def test_a_broken_link_is_not_passed_over(home):
    link = home.clusters("")
    link.unlink()
    link.symlink_to("moved.toml")
    with pytest.raises(ConfigError, match=r"clusters\.toml: cannot be read"):
        choose_cluster(None)


def test_a_file_in_the_clusters_path_is_refused(home):
    home.env["ROW_CLUSTERS_PATH"] = str(home.write("site.toml", cluster("site")))
    with pytest.raises(ConfigError, match=r"site\.toml: cannot be read as a folder"):
        choose_cluster(None)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("require_cpus_multiple_of = 0", "at least 1, found 0"),
        ("warn_gpus_not_multiple_of = 0", "at least 1, found 0"),
        ("cpu_per_node = 4", "Did you mean 'cpus_per_node'"),
        ('memory_per_cpu = "1970M"', "Write this instead: memory_per_cpu_mb = 1970$"),
        ('memory_per_gpu = "60G"', "Write this instead: memory_per_gpu_mb = 61440$"),
    ],
)
def test_a_wrong_partition_is_refused_on_load(home, line, cause):
    home.clusters(cluster("site", more=f'[[cluster.partition]]\nname = "p"\n{line}'))
    with pytest.raises(ConfigError, match=rf"clusters\.toml: cluster\[0\]\.partition.*{cause}"):
        choose_cluster("none")


def test_a_users_launcher_replaces_only_the_table_of_the_same_two_names(home):
    home.launchers('[mpi.default]\nexecutable = "ibrun"\n[mpi.site]\nprocesses = "-np "')
    assert launchers_on("delta")["mpi"] == Launcher("ibrun")
    assert launchers_on("site")["mpi"] == Launcher(processes="-np ")
    assert launchers_on("anvil")["mpi"].executable == "srun --mpi=pmi2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[box.site]\nexecutable = "box"', r"Add \[box.default\]"),
        ('[box]\nexecutable = "box"', "box.executable: wanted a table"),
        ('[a.default]\n[b.default]\nproceses = "-n"', "b.default: .* Did you mean 'processes'"),
        ('[box.default]\nexecutable = """\nbox\n"""', "ends in a line break"),
    ],
)
def test_a_wrong_launcher_is_refused(home, text, cause):
    home.launchers(text)
    with pytest.raises(ConfigError, match=rf"launchers\.toml: .*{cause}"):
        launchers_on("none")
