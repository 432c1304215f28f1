"""How each step of learning one topology is spread over the cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gridlab.flows.sweep import simulate_part
from gridlab.flows.work import Work
from gridlab.learning.boundary import longest_try_s
from gridlab.learning.extra import chunk_sizes
from gridlab.learning.plan import LearningPlan, Lesson
from gridlab.learning.roles import LineRoles
from gridlab.learning.topology import Topology
from gridlab.store.entries import Entry
from gridlab.store.learning import files_to_table
from gridlab.store.models import Version
from gridlab.tasks import learn, learn_cases

Candidates = Sequence[tuple[str, Sequence[Entry]]]  # each method's members

_EXTRA_CASES_A_CLEARING_TIME = 600  # so that scoring the margin costs a tenth of training for it


def own_cases(
    work: Work, plan: LearningPlan, lesson: Lesson, lines: LineRoles, earlier: Iterable[Topology]
) -> Topology:
    """The study's faults on one topology, with all their labels, divided by role."""
    part = lesson.part
    simulated = work.gather(
        f"Simulate faults: {part.name}", simulate_part(part, plan.sweep.integration)
    )
    on_this_grid = [topology for topology in earlier if topology.fingerprint == lesson.fingerprint]
    frozen = learn_cases.freeze_test_sets.submit(
        simulated, part, lines.unseen, lesson.by_hour, on_this_grid
    )
    (own,) = work.gather("Freeze the test sets", [frozen])
    return Topology(
        name=part.name,
        fingerprint=lesson.fingerprint,
        faults_key=lesson.faults_key,
        machines=tuple(lesson.inertia_mws),
        always_running=lesson.always_running,
        own=own,
    )


class Learning:
    """One lesson. With a parent it is an update of that version, and without, training anew."""

    def __init__(
        self, work: Work, plan: LearningPlan, lesson: Lesson, parent: Version | None
    ) -> None:
        self._work, self._plan, self._lesson, self._parent = work, plan, lesson, parent
        settings, part = plan.settings, lesson.part
        _, self._extra_cases = settings.case_counts(len(part.machines))
        may_retry = not (parent and settings.label_share)
        self.attempts = range(1, 1 + (settings.attempts if may_retry else 1))

        # A model trained anew must not be worse than the live one either, where that is at home.
        rival = parent or plan.models.live()
        self._rival = None
        if rival and (parent or (rival.covers(lesson.fingerprint) and rival.is_whole())):
            self._rival = plan.store.keep("model", {"classifier": files_to_table(rival.files())})
        self._start = self._rival if parent else None
        if parent:
            self._earlier = [Topology.stored(plan.store, t) for t in parent.about["topologies"]]
            self._lines = LineRoles(**parent.about["lines"]).with_lines(lesson.lines)
        else:
            self._earlier, self._lines = [], LineRoles.of(lesson.lines, settings.members)

    def own_cases(self) -> Topology:
        topology = own_cases(self._work, self._plan, self._lesson, self._lines, self._earlier)
        if any(earlier.name == topology.name for earlier in self._earlier):
            topology = replace(topology, name=self._lesson.full_name)
        share, seed = self._plan.settings.label_share, self._plan.seed
        if not (self._start and share):
            return topology
        future = learn_cases.ration_labels.submit(topology.own, self._start, share, seed)
        (own,) = self._work.gather("Choose the cases to label", [future])
        return replace(topology, own=own, extra=(own,), rationed=True)

    def simulate_more(self, topology: Topology, attempt: int) -> Topology:
        count = self._extra_cases // 3 if self._parent else self._extra_cases
        if topology.rationed:
            return topology
        plan, part = self._plan, self._lesson.part
        futures = [
            learn_cases.simulate_near_boundary.submit(
                topology.own,
                part,
                self._lines,
                plan.dynamics,
                size,
                (plan.seed, attempt, chunk),
            )
            for chunk, size in enumerate(chunk_sizes(count, len(part.machines)))
        ]
        more = self._work.gather("Simulate faults near the boundary", futures)
        return replace(topology, extra=(*topology.extra, *more))

    def train(self, topology: Topology, attempt: int) -> Candidates:
        plan, settings = self._plan, self._plan.settings
        methods = ("adversarial", "joint") if self._start else ("supervised",)
        epochs = settings.update_epochs * attempt if self._start else settings.epochs
        with self._work.training():
            futures = {
                method: [
                    learn.train_member.submit(
                        topology.own,
                        method,
                        [*self._earlier, topology],
                        (self._start, number) if self._start else settings.network,
                        list(self._lesson.inertia_mws.items()),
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
            for method, members in futures.items()
        ]

    def choose_and_gate(self, topology: Topology, candidates: Candidates) -> Entry:
        plan = self._plan
        future = learn.choose_and_gate.submit(
            topology.own,
            candidates,
            self._lines.left_out,
            [*self._earlier, topology],
            self._rival,
            plan.settings,
            longest_try_s(plan.dynamics),
            plan.seed,
        )
        return self._work.gather("Choose, calibrate and gate", [future])[0]

    def keep(
        self, topology: Topology, attempt: int, candidates: Candidates, judged: Entry
    ) -> Version:
        """Score it on the test sets, now that nothing is left to decide, and store it."""
        plan, topologies = self._plan, [*self._earlier, topology]
        count = max(self._extra_cases // _EXTRA_CASES_A_CLEARING_TIME, 10)
        clearing = learn_cases.find_clearing_times.submit(
            topology.own, self._lesson.part, plan.dynamics, count
        )
        (times,) = self._work.gather("Find critical clearing times", [clearing])
        future = learn.score_on_test_sets.submit(judged, topologies, times, self._start, plan.seed)
        (scored,) = self._work.gather("Score on the test sets", [future])
        return learn.keep_version(
            plan,
            topologies,
            self._lesson.inertia_mws,
            self._lines,
            self._parent,
            attempt,
            candidates,
            judged,
            scored,
        )
