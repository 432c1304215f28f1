"""Show results in the dashboard, as artifacts of the flow run under way."""

from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext

from gridlab.service.cards import Card, result_cards
from gridlab.store.results import Results


def publish_artifacts(results: Results) -> None:
    """For results of any kind."""
    for card in result_cards(results):
        publish_card(card, results.summary["study"])


def publish_card(card: Card, study: str) -> None:
    """Outside a flow run there is nothing to attach it to."""
    if FlowRunContext.get():
        create_markdown_artifact(card.markdown, key=card.key(study), description=card.title)
