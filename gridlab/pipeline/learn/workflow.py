"""Train a classifier, or adapt the live one to each new topology. It goes live if it passes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import ParamSpec

from gridlab.errors import RunError
from gridlab.pipeline.faults.workflow import simulate_part
from gridlab.pipeline.learn import stages
from gridlab.pipeline.learn.extra import chunk_sizes, longest_try_s
from gridlab.pipeline.learn.plan import LearningPlan, TopologyPlan
from gridlab.pipeline.learn.roles import LineRoles
from gridlab.pipeline.learn.topology import Topology
from gridlab.pipeline.learn.versions import keep_version, publish_version, refusal
from gridlab.pipeline.work import Workers
from gridlab.store.entries import Entry
from gridlab.store.learning import files_to_table
from gridlab.store.models import Version
from gridlab.store.results import Results

P = ParamSpec("P")
Candidates = Sequence[tuple[str, Sequence[Entry]]]  # each method's members

_EXTRA_CASES_A_CLEARING_TIME = 600  # so that scoring the margin costs a tenth of training for it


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
        stages.freeze_test_sets, simulated, part, lines.unseen, planned.by_hour, on_this_grid
    )
    (own,) = work.gather("Freeze the test sets", [frozen])
    return Topology(
        name=part.name,
        fingerprint=planned.fingerprint,
        faults_key=planned.faults_key,
        machines=tuple(planned.inertia_mws),
        always_running=planned.always_running,
        own=own,
    )


class Learning:
    """The steps to learn one topology: an update of the `parent` version, or else training anew."""

    def __init__(
        self, work: Workers, plan: LearningPlan, planned: TopologyPlan, parent: Version | None
    ) -> None:
        self._work, self._plan, self._planned, self._parent = work, plan, planned, parent
        settings, part = plan.settings, planned.part
        _, self._extra_cases = settings.case_counts(len(part.machines))

        # A model trained anew must not be worse than the live one either, if that covers this grid.
        live = parent or plan.models.live()
        self._to_match = None
        if live and (parent or (live.covers(planned.fingerprint) and live.is_whole())):
            self._to_match = plan.store.keep("model", {"classifier": files_to_table(live.files())})
        self._start = self._to_match if parent else None
        if parent:
            self._earlier = [Topology.stored(plan.store, t) for t in parent.about["topologies"]]
            self._lines = LineRoles(**parent.about["lines"]).with_lines(planned.lines)
        else:
            self._earlier, self._lines = [], LineRoles.of(planned.lines, settings.members)

    def attempts(self) -> list[Version]:
        """Each simulates more than the last, so with labels rationed there is only one."""
        topology, versions = self.own_cases(), []
        for attempt in range(1, 1 + (1 if topology.rationed else self._plan.settings.attempts)):
            topology = self.simulate_more(topology, attempt)
            candidates = self.train(topology, attempt)  # in an update: adversarial, and joint
            versions.append(self.keep(topology, attempt, candidates))
            if versions[-1].passed:
                break
        return versions

    def own_cases(self) -> Topology:
        topology = own_cases(self._work, self._plan, self._planned, self._lines, self._earlier)
        if self._parent and any(earlier.name == topology.name for earlier in self._earlier):
            topology = replace(
                topology, name=f"{topology.name} after version {self._parent.number}"
            )
        share, seed = self._plan.settings.label_share, self._plan.seed
        if not (self._start and share):
            return topology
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
        more = self._work.gather("Simulate faults near the boundary", pending)
        return replace(topology, extra=(*topology.extra, *more))

    def train(self, topology: Topology, attempt: int) -> Candidates:
        plan, settings = self._plan, self._plan.settings
        methods = ("adversarial", "joint") if self._start else ("supervised",)
        epochs = settings.update_epochs * attempt if self._start else settings.epochs
        pending = {
            method: [
                self._work.train(
                    stages.train_member,
                    topology.own,
                    method,
                    [*self._earlier, topology],
                    (self._start, number) if self._start else settings.network,
                    list(self._planned.inertia_mws.items()),
                    left_out,
                    epochs,
                    plan.seed * 100 + number,
                    self._work.device,
                )
                for number, left_out in enumerate(self._lines.left_out)
            ]
            for method in methods
        }
        return [
            (method, self._work.gather(f"Train on {topology.name}: {method}", members))
            for method, members in pending.items()
        ]

    def keep(self, topology: Topology, attempt: int, candidates: Candidates) -> Version:
        """Choose a candidate and gate it. Only then is it scored on the test sets, and stored."""
        plan, own, topologies = self._plan, topology.own, [*self._earlier, topology]
        gate = self._step("Choose, calibrate and gate", stages.choose_and_gate)
        limits = self._to_match, plan.settings, longest_try_s(plan.dynamics)
        judged = gate(own, candidates, self._lines.left_out, topologies, *limits, plan.seed)

        count = max(self._extra_cases // _EXTRA_CASES_A_CLEARING_TIME, 10)
        find_times = self._step("Find critical clearing times", stages.find_clearing_times)
        times = find_times(own, self._planned.part, plan.dynamics, count)
        score = self._step("Score on the test sets", stages.score_on_test_sets)
        scored = score(judged, topologies, times, self._start, plan.seed)

        learnt = topologies, self._planned.inertia_mws, self._lines, self._parent
        return self._work.call(keep_version, plan, *learnt, attempt, candidates, judged, scored)

    def _step(self, title: str, stage: Callable[P, Entry]) -> Callable[P, Entry]:
        """The stage as a call that waits for a worker to run it."""

        def run(*args: P.args, **kwargs: P.kwargs) -> Entry:
            return self._work.gather(title, [self._work.submit(stage, *args, **kwargs)])[0]

        return run
