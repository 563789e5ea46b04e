"""A .dockerignore means what it means to Docker, and the image is told from the context."""

import pytest

from friendpack.entry import Entry, Skip, Why
from friendpack.report.routes import route_summary
from friendpack.routes.docker.context import CONTEXT_ONLY
from friendpack.routes.docker.ignore import DockerIgnore
from friendpack.routes.registry import carried
from friendpack.settings.read import Route
from tests.support.platforms import WINDOWS
from tests.support.setups import TOY, cell, commit, files_of, git, set_up
from tests.support.trees import LOG, write_tree


@pytest.mark.parametrize(
    ("lines", "ignored", "sent"),
    [
        (".friend", ".friend/a", "lib/.friend/a"),
        ("*.log", "a.log", "lib/a.log"),
        ("**/.friend", ".friend/a lib/deep/.friend/a", "my.friend/a"),
        ("x/", "x x/a", "xy"),
        ("./x", "x", "a/x"),
        ("/a/../x", "x", "a/x"),
        ("  x  ", "x", "y"),
        ("[!x]", "x !", "y"),
        ("[^x]", "y", "x"),
        ("a**z", "az a/b/z", "a/b"),
        ("**.log", "a.log a/b.log", "a.txt"),
        ("a/**", "a/b a/b/c", "a"),
        ("a?c", "abc", "a/c x"),
        ("\\*", *(("* x", "") if WINDOWS else ("*", "x"))),
        (".friend\n!**/*.md", ".friend/a.log", ".friend/a.md"),
        ("!x\nx", "x", "y"),
        ("*\n! src", ".env a/b", "src/a"),
        ("\ufeffx", "x", "X"),
        ("#x\n #y", "#y", "#x"),
        ("a+(b).c", "a+(b).c", "aab.c"),
    ],
)
def test_the_dialect(lines, ignored, sent):
    rules = DockerIgnore(lines.split("\n"))
    assert [path for path in f"{ignored} {sent}".split() if rules.ignores(path)] == ignored.split()


def test_gitignore_and_nested_files_count_for_nothing(tmp_path):
    root = set_up(tmp_path, "ignored", {"Dockerfile": "COPY . .\n", "toy/.dockerignore": "*\n"})
    found = carried(root, Route.DOCKER)
    assert cell(found.paths) == "RN"
    assert ".git/config" in found.paths
    assert route_summary(found) == (
        "ships 8 context files, because there is no .dockerignore; "
        "COPY or ADD takes them into the image (a prediction)"
    )


def test_an_exception_reaches_into_an_excluded_folder(tmp_path):
    root = write_tree(
        tmp_path / "toy", {**TOY, ".dockerignore": "**/.friend\r\n!.friend/*.log\r\n"}
    )
    assert carried(root, Route.DOCKER).context == [LOG]


@pytest.mark.parametrize(
    ("instructions", "image"),
    [
        ("COPY toy /app", "N"),
        ("copy --chown=1:1 --link README.md \\\n # why\n  .fr* /app/", "R"),
        ('ADD ["./toy/", "/my app"]', "N"),
        ("# escape=`\nCOPY README.md `\n .friend /app", "R"),
        ("COPY --from=build . .\nRUN cp .friend x\nCOPY README.md .friend", "-"),
        ("COPY ${SOURCE} /app", "RN"),
        ("COPY * /app/", "RN"),
        ("COPY / /app/", "RN"),
    ],
)
def test_what_reaches_the_image(tmp_path, instructions, image):
    root = write_tree(tmp_path / "toy", {**TOY, "Dockerfile": instructions})
    entries = list(carried(root, Route.DOCKER).source)
    assert cell(one.path for one in entries) == "RN"
    assert cell(one.path for one in entries if one.place != CONTEXT_ONLY) == image


def test_a_dockerfiles_own_ignore_file_replaces_the_contexts(tmp_path):
    root = write_tree(
        tmp_path / "toy", {**TOY, ".dockerignore": "**/.friend", ".containerignore": ""}
    )
    own = write_tree(tmp_path / "ci", {"app": "COPY . .", "app.dockerignore": ".friend"}) / "app"
    assert cell(carried(root, Route.DOCKER).paths) == "-"
    assert cell(carried(root, Route.DOCKER, dockerfile=own).paths) == "N"
    assert cell(carried(root, Route.DOCKER, tool="podman").paths) == "RN"


def test_history_counts_where_it_reaches_the_image(tmp_path):
    root = write_tree(tmp_path / "toy", {"Dockerfile": "COPY . .", "gone": "x"})
    git(root, "init", "-q")
    commit(root)
    (root / "gone").unlink()
    commit(root)
    source = carried(root, Route.DOCKER).source
    assert [source.open(one).read() for one in source if one.path == "gone"] == [b"x"]
    write_tree(root, {"Dockerfile": "COPY src ."})
    named = [one for one in carried(root, Route.DOCKER).source if not isinstance(one, Entry)]
    assert named == [Skip(".git/objects", Why.EXCLUDED, named[0].reason)]
    write_tree(root, {".dockerignore": ".git"})
    assert files_of(carried(root, Route.DOCKER).source) == {"Dockerfile", ".dockerignore"}
