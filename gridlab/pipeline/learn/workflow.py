"""Train a classifier, or adapt the live one to each new topology. It goes live if it passes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, ParamSpec

from gridlab.errors import RunError
from gridlab.pipeline.faults.workflow import simulate_part
from gridlab.pipeline.learn import stages
from gridlab.pipeline.learn.extra import chunk_sizes, longest_try_s
from gridlab.pipeline.learn.plan import LearningPlan, TopologyPlan
from gridlab.pipeline.learn.roles import BY_FAULT, LineRoles
from gridlab.pipeline.learn.topology import Topology
from gridlab.pipeline.learn.versions import Trained, keep_version, publish_version, refusal
from gridlab.pipeline.work import Workers
from gridlab.store.entries import Entry
from gridlab.store.learning import files_to_table, json_from_table
from gridlab.store.models import Version
from gridlab.store.results import Results

P = ParamSpec("P")

_EXTRA_CASES_A_CLEARING_TIME = 600  # so that scoring the margin costs a tenth of training for it
_MOST_RECORDINGS, _EXTRA_CASES_A_RECORDING, _MOST_RECORDED_MACHINES = 400, 50, 40_000
_LATEST_SUPERSEDED = 2  # topologies that an update tries to keep, beside the first


def learn(
    plan: LearningPlan, work: Workers, scan: Results | None = None, faults: Results | None = None
) -> Results:
    """`scan` and `faults` are only to be shown in the report."""
    versions = []
    with plan.models.learning(waiting=lambda: work.say(f"Another run is training {plan.name}.")):
        live = plan.models.live()
        parent = live if plan.update else None
        if parent and (why := plan.why_not_adapt(parent)):
            work.say(f"Training anew: {why}.")
            parent = None
        for planned in plan.topologies:
            if parent and planned.is_known_to(parent):
                continue
            versions += Learning(work, plan, planned, parent).attempts()
            if not (parent := versions[-1]).passed:
                break
            plan.models.promote(parent, in_place_of=live)
            live = parent
        assert parent
        results = work.call(
            publish_version, plan, versions or [parent], work.record(), scan, faults
        )
    work.show_results(results)
    if not parent.passed:
        raise RunError(f"{refusal(parent, live)} Results are in {plan.out}")
    return results


def own_cases(
    work: Workers,
    plan: LearningPlan,
    planned: TopologyPlan,
    lines: LineRoles,
    earlier: Iterable[Topology],
) -> Topology:
    """The study's faults on one topology, with all their labels, divided by role."""
    part = planned.part
    simulated = work.gather(
        f"Simulate faults: {part.name}", simulate_part(work, part, plan.sweep.integration)
    )
    on_this_grid = [topology for topology in earlier if topology.fingerprint == planned.fingerprint]
    frozen = work.submit(
        stages.freeze_test_sets, simulated, part, lines.unseen, planned.point_roles, on_this_grid
    )
    (own,) = work.gather("Freeze the test sets", [frozen])
    return Topology(
        name=part.name,
        scenario=part.name,
        fingerprint=planned.fingerprint,
        faults_key=planned.faults_key,
        machines=tuple(planned.inertia_mws),
        always_running=planned.always_running,
        own=own,
        starts=planned.starts,
    )


def carried(present: Sequence[bool]) -> list[int]:
    """The live model's topologies that an update keeps, given which the study still has.

    To keep all the superseded ones would make each update dearer. The first is likeliest to return.
    """
    older = [number for number, now in enumerate(present) if not now][:-_LATEST_SUPERSEDED]
    return [number for number in range(len(present)) if number == 0 or number not in older]


class Learning:
    """The steps to learn one topology: an update of the `parent` version, or else training anew."""

    def __init__(
        self, work: Workers, plan: LearningPlan, planned: TopologyPlan, parent: Version | None
    ) -> None:
        self._work, self._plan, self._planned, self._parent = work, plan, planned, parent
        settings, part = plan.settings, planned.part
        self._cases, self._extra_cases = settings.case_counts(len(part.machines))

        # A model trained anew must not be worse than the live one either, if that covers this grid.
        live = parent or plan.models.live()
        self._to_match = None
        if live and (parent or (live.covers(planned.fingerprint) and live.is_whole())):
            self._to_match = plan.store.keep("model", {"classifier": files_to_table(live.files())})
        self._start = self._to_match if parent else None
        records = parent.about["topologies"] if parent else []
        present = [*map(plan.is_present, records)]
        self._superseded = [r["name"] for r, now in zip(records, present, strict=True) if not now]
        self._earlier = {k: Topology.stored(plan.store, records[k]) for k in carried(present)}
        self._lines = (
            LineRoles(**parent.about["lines"]).with_lines(planned.lines)
            if parent
            else LineRoles.of(planned.lines, settings.members, by_fold=not planned.holds_out_hours)
        )

    def attempts(self) -> list[Version]:
        """Each simulates more than the last, so with labels rationed there is only one."""
        topology, versions = self.own_cases(), []
        for attempt in range(1, 1 + (1 if topology.rationed else self._plan.settings.attempts)):
            topology = self.simulate_more(topology, attempt)
            versions.append(self.keep(topology, attempt, self.train(topology, attempt)))
            if versions[-1].passed:
                break
        return versions

    def own_cases(self) -> Topology:
        plan, planned, earlier = self._plan, self._planned, self._earlier.values()
        topology = own_cases(self._work, plan, planned, self._lines, earlier)
        if self._parent and topology.name in [*self._superseded, *(one.name for one in earlier)]:
            name = f"{topology.name} after version {self._parent.number}"
            topology = replace(topology, name=name)
        share, seed = plan.settings.label_share, plan.seed
        if not (self._start and share):
            lines = [line for fold in self._lines.left_out for line in fold] or planned.lines
            draw = self._step("Simulate faults to calibrate on", stages.simulate_to_calibrate)
            effort = self._cases, plan.settings.miss_rate
            drawn = draw(planned.calibration, planned.part, lines, plan.dynamics, *effort)
            return replace(topology, calibration=drawn)
        ration = self._step("Choose the cases to label", stages.ration_labels)
        own = ration(topology.own, self._start, share, seed)
        return replace(topology, own=own, extra=(own,), rationed=True)

    def simulate_more(self, topology: Topology, attempt: int) -> Topology:
        count = self._extra_cases // 3 if self._parent else self._extra_cases
        if topology.rationed:
            return topology
        plan, part = self._plan, self._planned.part
        pending = [
            self._work.submit(
                stages.simulate_near_boundary,
                topology.own,
                part,
                self._lines,
                plan.dynamics,
                size,
                (plan.seed, attempt, chunk),
            )
            for chunk, size in enumerate(chunk_sizes(count, len(part.machines)))
        ]
        if not self._lines.by_fold:
            seen = [line for fold in self._lines.folds for line in fold]
            how = plan.dynamics, min(self._cases, count) // 2, (plan.seed, attempt, len(pending))
            pending.append(
                self._work.submit(stages.simulate_riskier_lines, topology.own, part, seen, *how)
            )
        more = self._work.gather("Simulate extra cases", pending)
        return replace(topology, extra=(*topology.extra, *more))

    def train(self, topology: Topology, attempt: int) -> Trained:
        """In an update, both methods train the first member, and the better trains the others."""
        plan, settings, left_out = self._plan, self._plan.settings, self._lines.left_out
        topologies = [*self._earlier.values(), topology]

        def members(methods: Sequence[str], numbers: range) -> dict[str, list[Entry]]:
            pending = {
                method: [
                    self._work.train(
                        stages.train_member,
                        topology.own,
                        method,
                        topologies,
                        self._superseded,
                        (self._start, number) if self._start else settings.network,
                        list(self._planned.inertia_mws.items()),
                        left_out[number],
                        settings.update_epochs * attempt if self._start else settings.epochs,
                        plan.seed * 100 + number,
                        self._work.device,
                    )
                    for number in numbers
                ]
                for method in methods
            }
            title = f"Train on {topology.name}"
            return {m: self._work.gather(f"{title}: {m}", some) for m, some in pending.items()}

        numbers, first = range(len(left_out)), 1 if self._start else len(left_out)
        found = members(
            ("adversarial", "joint") if self._start else ("supervised",), numbers[:first]
        )
        choose = self._step("Compare on the validation faults", stages.choose_method)
        present = [each for each in topologies if each.name not in self._superseded]
        chosen = choose(topology.own, [(m, some[0]) for m, some in found.items()], present)
        trained = Trained(members=found, **json_from_table(chosen.table("chosen")))
        if rest := numbers[first:]:
            found[trained.method] += members([trained.method], rest)[trained.method]
        return trained

    def keep(self, topology: Topology, attempt: int, trained: Trained) -> Version:
        """Calibrate and gate it. Only then is it scored on the test sets, and stored."""
        plan, planned, own = self._plan, self._planned, topology.own
        # A grid's earlier hours or load levels would impose their thresholds on its present ones.
        # With labels rationed, it needs them to calibrate on.
        grids = [t.fingerprint for t in self._earlier.values() if t.name not in self._superseded]
        grids += [] if topology.rationed else [topology.fingerprint]
        earlier = {
            number: t
            for number, t in self._earlier.items()
            if t.name not in self._superseded or t.fingerprint not in grids
        }
        topologies = [*earlier.values(), topology]
        gate = self._step("Calibrate and gate", stages.calibrate_and_gate)
        model = trained.members[trained.method], self._lines.left_out, topologies, list(earlier)
        limits = self._superseded, self._to_match, plan.settings, longest_try_s(plan.dynamics)
        judged = gate(*model, *limits, plan.seed)
        covered = json_from_table(judged.table("gate"))["covered"]
        topologies = [each for each in topologies if each.name in covered]

        count = max(self._extra_cases // _EXTRA_CASES_A_CLEARING_TIME, 10)
        find_times = self._step("Find critical clearing times", stages.find_clearing_times)
        times = find_times(own, planned.part, plan.dynamics, count)
        score = self._step("Score on the test sets", stages.score_on_test_sets)
        scored = score(judged, topologies, times, self._start, plan.seed)

        learnt = topologies, planned.inertia_mws, self._lines, self._parent
        found = judged, scored, self.assess(topology, judged)
        return self._work.call(keep_version, plan, *learnt, attempt, trained, *found)

    def assess(self, topology: Topology, judged: Entry) -> dict[str, Any]:
        """The scores of recordings on every line, in the test hours or at any load level."""
        planned, roles = self._planned, self._planned.point_roles
        points = [k for k, role in enumerate(roles) if role in ("test", BY_FAULT)]
        count = min(
            _MOST_RECORDINGS,
            self._extra_cases // _EXTRA_CASES_A_RECORDING,
            _MOST_RECORDED_MACHINES // len(planned.part.machines),
        )
        assess = self._step("Assess recordings of new faults", stages.assess_recordings)
        where = planned.part, points or list(range(len(roles))), planned.lines, self._plan.dynamics
        return json_from_table(assess(judged, topology, *where, count).table("scores"))

    def _step(self, title: str, stage: Callable[P, Entry]) -> Callable[P, Entry]:
        """The stage as a call that waits for a worker to run it."""

        def run(*args: P.args, **kwargs: P.kwargs) -> Entry:
            return self._work.gather(title, [self._work.submit(stage, *args, **kwargs)])[0]

        return run
