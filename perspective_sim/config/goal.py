"""How many boots an experiment takes: until its overheads are precise, or a fixed number."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from perspective_sim.config.reader import Section

USUAL_PRECISION = 0.5
MOST_BOOTS = 1000

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Goal(Section):
    precision: Positive | None = None  # half the interval of each mean overhead, in points
    budget: Positive | None = None  # CPU seconds of simulation for each scheme
    boots: Annotated[int, Field(gt=0, le=MOST_BOOTS)] | None = None  # in place of both

    @model_validator(mode="after")
    def _is_one_goal(self) -> Self:
        if self.boots and (self.precision or self.budget):
            raise ValueError("give either a number of boots, or a precision and a budget")
        return self

    def completed(self, usual_budget: float) -> "Goal":
        if self.boots:
            return self
        return Goal(precision=self.precision or USUAL_PRECISION, budget=self.budget or usual_budget)


ONE_BOOT = Goal(boots=1)
