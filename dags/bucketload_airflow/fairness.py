"""Which source gets the pool's next free slot."""

from typing import TYPE_CHECKING

from airflow.plugins_manager import AirflowPlugin
from airflow.task.priority_strategy import PriorityWeightStrategy

if TYPE_CHECKING:
    from airflow.models.taskinstance import TaskInstance


class FewestBatchesFirst(PriorityWeightStrategy):
    """Gives the next slot to the run that has started the fewest batches.

    Airflow would give every slot to the oldest run, until its backlog was done.
    """

    def get_weight(self, ti: "TaskInstance") -> int:
        return -max(ti.map_index, 0)  # The first batch is weighed while its index is still -1.


class FairnessPlugin(AirflowPlugin):
    """Registers the strategy, as Airflow accepts a custom one only from a plugin."""

    name = "bucketload_fairness"
    priority_weight_strategies = [FewestBatchesFirst]  # noqa: RUF012
