"""Write docs/rule-list.md from the rules."""

import tomllib
from pathlib import Path

from friendpack import bundled
from friendpack.context.catalogue import content_rules, path_rules

FILES = {
    "ai.toml": "AI providers",
    "code-hosts.toml": "Code hosts, registries and builds",
    "clouds.toml": "Clouds, databases and monitoring",
    "services.toml": "Chat, payment, mail and office services",
    "generic.toml": "Keys, passwords and hashes of any issuer",
    "files.toml": "Files of credentials",
    "personal.toml": "Personal data",
}


def page():
    lines = ["# List of rules", "", "`make docs` writes this page from `policies/rules/`."]
    for name, heading in FILES.items():
        rules = tomllib.loads((bundled.policies() / "rules" / name).read_text("utf-8"))["rules"]
        lines += ["", f"## {heading}", "", "Rule|Finds", "---|---"]
        lines += [f"`{rule['id']}`|{rule['title']}" for rule in rules]
    lines += ["", "## Context", "", "Rule|Class|Such as", "---|---|---"]
    for rule in path_rules():
        if rule.private:
            places = [*(rule.files or (f"{folder}/" for folder in rule.folders))][:2]
            kind = "shared memory" if rule.shareable else rule.category
            lines.append(f"`{rule.id}`|{kind}|" + ", ".join(f"`{place}`" for place in places))
    lines += [
        f"`{rule.id}`|{rule.category}|Any file that is {rule.title}" for rule in content_rules()
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path("docs/rule-list.md").write_text(page(), "utf-8")
