"""A sequential model of the publish/subscribe commands, and a generator of command files."""

import random
from collections import deque
from dataclasses import dataclass, field


@dataclass
class Client:
    role: str
    broker: str
    actions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # id: topic, message


class Model:
    """Takes clean commands with the right number of words.  Dicts keep insertion order."""

    def __init__(self, order: str = "depth-first") -> None:
        self.order = order
        self.neighbours: dict[str, dict[str, None]] = {}
        self.attached: dict[str, dict[str, Client]] = {}
        self.clients: dict[str, Client] = {}
        self.owners: dict[str, Client] = {}
        self.blocks: list[str] = []

    def output(self) -> str:
        return "\n".join(self.blocks)

    def apply(self, line: str) -> bool:
        """False if the command breaks a rule."""
        verb, *words = line.split()
        return getattr(self, verb.lower())(*words) is not False

    def criabroker(self, name: str) -> bool | None:
        if name in self.neighbours:
            return False
        self.neighbours[name], self.attached[name] = {}, {}

    def criacliente(self, name: str, role: str, broker: str) -> bool | None:
        if name in self.clients or broker not in self.neighbours:
            return False
        self.clients[name] = self.attached[broker][name] = Client(role, broker)

    def _pair(self, a: str, b: str) -> bool:
        return a != b and a in self.neighbours and b in self.neighbours

    def inserevizinho(self, a: str, b: str) -> bool | None:
        if not self._pair(a, b):
            return False
        self.neighbours[a][b] = self.neighbours[b][a] = None

    def cancelavizinho(self, a: str, b: str) -> bool | None:
        if not self._pair(a, b):
            return False
        self.neighbours[a].pop(b, None)
        self.neighbours[b].pop(a, None)

    def _act(self, role: str, key: str, name: str, *action: str) -> bool | None:
        client = self.clients.get(name)
        if key in self.owners or client is None or client.role != role:
            return False
        if role == "S" and action in client.actions.values():
            return False
        client.actions[key], self.owners[key] = action, client

    def publica(self, key: str, name: str, topic: str, message: str) -> bool | None:
        return self._act("P", key, name, topic, message)

    def subscreve(self, key: str, name: str, topic: str) -> bool | None:
        return self._act("S", key, name, topic)

    def excluisubscricao(self, key: str) -> bool | None:
        if key not in self.owners or self.owners[key].role != "S":
            return False
        del self.owners.pop(key).actions[key]

    def excluicliente(self, name: str) -> bool | None:
        if name not in self.clients:
            return False
        client = self.clients.pop(name)
        del self.attached[client.broker][name]
        for key in client.actions:
            del self.owners[key]

    def excluibroker(self, name: str) -> bool | None:
        if name not in self.neighbours:
            return False
        for client in list(self.attached[name]):
            self.excluicliente(client)
        for other in self.neighbours.pop(name):
            del self.neighbours[other][name]
        del self.attached[name]

    def imprimerede(self) -> None:
        lines = ["IMPRIMEREDE"]
        for broker, neighbours in self.neighbours.items():
            lines += ["", f"BROKER {broker}", *(f"   VIZINHO {other}" for other in neighbours)]
            for name, client in self.attached[broker].items():
                lines.append(f"   CLIENTE {client.role} {name}")
                for key, action in client.actions.items():
                    lines.append(f"      EVENTO {client.role}{key} {' '.join(action)}")
        self.blocks.append("\n".join(lines) + "\n")

    def _ranks(self, start: str) -> dict[str, int]:
        ranks: dict[str, int] = {}
        waiting = deque([start])
        while waiting:
            broker = waiting.popleft()
            if broker not in ranks:
                ranks[broker] = len(ranks)
                if self.order == "breadth-first":
                    waiting.extend(self.neighbours[broker])
                else:
                    waiting.extendleft(reversed(self.neighbours[broker]))
        return ranks

    def verificamatching(self) -> None:
        published: dict[str, list[tuple[str, str]]] = {}
        for client in self.clients.values():
            for key, (topic, *message) in client.actions.items():
                if client.role == "P":
                    text = f"P{key} {topic} {message[0]}"
                    published.setdefault(topic, []).append((client.broker, text))
        lines = ["VERIFICACAO MATCHING"]
        for broker, clients in self.attached.items():
            subscribers = {name: c for name, c in clients.items() if c.role == "S"}
            ranks = self._ranks(broker) if subscribers else {}
            for name, client in subscribers.items():
                lines += ["", f"CLIENTE {name}"]
                for key, (topic,) in client.actions.items():
                    matches = [p for p in published.get(topic, []) if p[0] in ranks]
                    matches.sort(key=lambda match: ranks[match[0]])
                    lines += [f"   S{key} {text}" for _, text in matches]
        self.blocks.append("\n".join(lines) + "\n")

    def fim(self) -> None:
        pass


@dataclass(frozen=True)
class Workload:
    brokers: int
    clients: int
    commands: int
    topics: int
    churn: float  # the share of commands that change links, clients or brokers
    reports: int  # how many times each of IMPRIMEREDE and VERIFICAMATCHING comes
    mistakes: bool = False  # whether commands that break a rule stay in


class Generator:
    """Builds a connected network with cycles, then uses and changes it."""

    def __init__(self, seed: int, workload: Workload, order: str = "depth-first") -> None:
        self.random = random.Random(seed)
        self.workload = workload
        self.model = Model(order)
        self.lines: list[str] = []
        self.rejected: list[int] = []
        self._set_up()
        start = len(self.lines)
        for report in range(1, workload.reports + 1):
            end = start + (workload.commands - 1 - start) * report // workload.reports
            while len(self.lines) < end - 2:
                if self.random.random() < workload.churn:
                    self._change()
                else:
                    self._use()
            self._add("IMPRIMEREDE")
            self._add("VERIFICAMATCHING")
        self._add("FIM")

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def _add(self, line: str) -> None:
        if self.model.apply(line):
            self.lines.append(line)
        elif self.workload.mistakes:
            self.lines.append(line)
            self.rejected.append(len(self.lines))

    def _broker(self) -> str:
        return f"b{self.random.randrange(self.workload.brokers)}"

    def _client(self) -> str:
        return f"c{self.random.randrange(self.workload.clients)}"

    def _add_client(self, name: str, broker: str) -> None:
        self._add(f"CRIACLIENTE {name} {self.random.choice('PS')} {broker}")

    def _set_up(self) -> None:
        count = self.workload.brokers
        for number in range(count):
            self._add(f"CRIABROKER b{number}")
        for number in range(self.workload.clients):
            self._add_client(f"c{number}", self._broker())
        links = [(f"b{n}", f"b{self.random.randrange(n)}") for n in range(1, count)]
        links += [(self._broker(), self._broker()) for _ in range(count // 4)]
        self.random.shuffle(links)
        for a, b in links:
            self._add(f"INSEREVIZINHO {a} {b}")

    def _use(self) -> None:
        key = self.random.randrange(2 * self.workload.commands)
        name, topic = self._client(), f"t{self.random.randrange(self.workload.topics)}"
        client = self.model.clients.get(name, Client("P", ""))
        if client.role == "P":
            self._add(f"PUBLICA {key} {name} {topic} m{len(self.lines)}")
        elif client.actions and self.random.random() < 0.15:
            self._add(f"EXCLUISUBSCRICAO {self.random.choice(list(client.actions))}")
        else:
            self._add(f"SUBSCREVE {key} {name} {topic}")

    def _change(self) -> None:
        broker, draw = self._broker(), self.random.random()
        if draw < 0.35:
            self._add(f"INSEREVIZINHO {broker} {self._broker()}")
        elif draw < 0.75:
            others = list(self.model.neighbours[broker]) or [self._broker()]
            self._add(f"CANCELAVIZINHO {broker} {self.random.choice(others)}")
        elif draw < 0.92:
            name = self._client()
            self._add(f"EXCLUICLIENTE {name}")
            self._add_client(name, broker)
        else:
            clients = list(self.model.attached[broker])
            self._add(f"EXCLUIBROKER {broker}")
            self._add(f"CRIABROKER {broker}")
            self._add(f"INSEREVIZINHO {broker} {self._broker()}")
            for name in clients:
                self._add_client(name, broker)
