"""Concurrent clients under loss, crashes and partitions, judged by the documented conflict rule.

The clients are tests/programs/random-updates.c.  The judge sees only their calls and the final
listing.
"""

import random
import shutil
from collections import Counter, defaultdict, namedtuple

import pytest
from harness import EXAMPLES, PROGRAMS, effort, porel
from transcripts import cells

SERVERS, UPDATERS = range(1, 8), range(11, 14)
SHARED = "shared@info@puc"
SEEDS, BATCH = effort(2, 20, 1000), 10

Update = namedtuple("Update", "start end sure verb name first second")


def processes():
    text = "".join(
        f"[process s{node}]\nnode = {node}\ncommand = clearinghouse-server\nservice = true\n"
        for node in SERVERS
    )
    for name, node in [("admin", 10), *((f"updater{node}", node) for node in UPDATERS)]:
        text += f"[process {name}]\nnode = {node}\ncommand = '{PROGRAMS}/random-updates'\n"
    return text


def scenario(seed):
    chance = random.Random(seed)
    rules = [f"drop p={chance.choice([0.02, 0.1, 0.2])} after=120s", "duplicate p=0.02 after=120s"]
    for _ in range(chance.randint(2, 6)):
        node = chance.choice([*SERVERS, 4, 5, 6])
        rules.append(f"crash node={node} at=120s..500s for=1s..{chance.choice([5, 150])}s")
    for _ in range(chance.randint(1, 3)):
        nodes = chance.sample(SERVERS[:3], chance.randint(0, 1))
        nodes += chance.sample(SERVERS[3:], chance.randint(1, 2)) + [chance.choice(UPDATERS)]
        rules.append(
            f"partition nodes={','.join(map(str, nodes))} at=120s..400s for=30s..200s"
            + chance.choice(["", "", " oneway=true"])
        )
    return processes() + "[faults]\n" + "".join(f"r{i} = {rule}\n" for i, rule in enumerate(rules))


def storm(folder, seed, *flags):
    shutil.rmtree(folder / "disks", ignore_errors=True)
    (folder / "s").write_text(scenario(seed))
    return porel("run", "s", "--seed", seed, "--keep", "disks", *flags, cwd=folder).stdout


class Ending:
    def __init__(self, output):
        self.updates = []  # that took effect (sure), or may have
        self.names, self.values, self.members = {}, defaultdict(dict), set()
        for words in map(str.split, output.splitlines()):
            if words[0] == "left":
                self.leaver = int(words[1])
            elif words[0] in ("object", "alias"):
                self.names[words[-1]] = words[1]
            elif words[0] == "value":
                self.values[words[1]][words[2]] = words[3]
            elif words[0] == "member":
                self.members.add(words[2])
            else:
                start, end, status = int(words[0]), int(words[1]), words[2]
                if status in ("CH_OK", "CH_UNAVAILABLE"):
                    self.updates.append(Update(start, end, status == "CH_OK", *words[3:]))

    def objects(self, test):
        return {name for name in self.names.values() if test(name)}


def check_last_change_wins(ending):
    histories = defaultdict(list)
    for update in ending.updates:
        if update.name == SHARED and update.first == "lista":
            histories[update.second].append((update, update.verb == "ADDMEMBER" or None))
        elif update.name == SHARED:
            value = None if update.verb == "REMOVEPROPERTY" else update.second
            histories[update.first].append((update, value))
    final = {**ending.values[SHARED], **dict.fromkeys(ending.members, True)}
    for key in {*histories, *final}:
        newest = max((update.start for update, _ in histories[key] if update.sure), default=0)
        allowed = [value for update, value in histories[key] if update.end >= newest]
        assert final.get(key) in allowed + [None] * (newest == 0), key


def family(name):
    return name.split("@")[0].split("~")[0].split(".")[0]


def check_family(ending, root, updates):
    objects = ending.objects(lambda name: family(name) == root)
    removals = [update for update in updates if update.verb == "REMOVENAME"]
    if any(update.sure for update in removals):
        assert not objects, "a deleted name came back"
    if not objects:
        assert removals or not any(update.sure for update in updates), f"{root} was lost"
        return
    (owner,) = objects
    assert "~" not in owner
    ends = [update for update in updates if update.verb in ("CHANGENAME", "REMOVEALIAS")]
    for update in (update for update in updates if update.sure):
        given = update.name if update.verb == "ADDNAME" else update.first
        if update.verb == "ADDVALUE":
            assert ending.values[owner].get(update.first) == update.second
        if update.verb in ("ADDNAME", "ADDALIAS", "CHANGENAME"):
            assert ending.names.get(given) == owner or any(end.name == given for end in ends)
        if update in ends:
            assert update.name not in ending.names


def check_contested_names(ending):
    """An object that loses its name is displaced, never dropped; and a repeat makes no second."""
    count = Counter((u.verb, u.sure) for u in ending.updates if u.name.startswith("c"))
    left = len(ending.objects(lambda name: name[0] == "c" and name[1].isdigit()))
    added, removed = count["ADDNAME", True], count["REMOVENAME", True]
    assert added - removed - count["REMOVENAME", False] <= left
    assert left <= added + count["ADDNAME", False] - min(removed, 1)


def judge(folder, ending):
    replicas = [node for node in SERVERS[3:] if node != ending.leaver]
    for domain, nodes in [
        ("info@puc", replicas),
        ("puc@servidor", SERVERS[1:]),
        ("servidor@servidor", SERVERS),
    ]:
        first, *others = (cells(folder, node, domain) for node in nodes)
        assert first and all(other == first for other in others), domain
    check_last_change_wins(ending)
    check_contested_names(ending)
    families = defaultdict(list)
    for update in ending.updates:
        families[family(update.name)].append(update)
    for root in {*families, *map(family, ending.names)}:
        if root.startswith("o"):
            check_family(ending, root, families[root])


@pytest.mark.parametrize("first", range(1, SEEDS + 1, BATCH))
def test_replicas_end_equal_and_lose_nothing(tmp_path, first):
    seen = Counter()
    for seed in range(first, min(first + BATCH, SEEDS + 1)):
        print("seed", seed)
        ending = Ending(storm(tmp_path, seed, "--host", "fiber"))
        judge(tmp_path, ending)
        seen.update("acknowledged" if update.sure else "in doubt" for update in ending.updates)
        seen["displaced"] += len(ending.objects(lambda name: "~" in name))
    print(dict(seen))
    assert seen["acknowledged"] > seen["in doubt"] > 0


def test_both_hosts_give_the_same_trace(tmp_path):
    hosts = ("process", "fiber")
    for host in hosts:
        flags = ["--fault", "drop p=0.1", "--host", host, "--trace", tmp_path / host]
        porel("clearinghouse", EXAMPLES / "clearinghouse.txt", *flags)
    assert (tmp_path / "process").read_bytes() == (tmp_path / "fiber").read_bytes()
    for seed in range(1, effort(0, 1, 10) + 1):
        process, fiber = (storm(tmp_path, seed, "--host", host, "--trace", host) for host in hosts)
        assert process == fiber
        assert (tmp_path / "process").read_bytes() == (tmp_path / "fiber").read_bytes()
