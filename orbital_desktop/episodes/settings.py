"""What the user chooses for a study."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from orbital_desktop.engine.scenario import Models
from orbital_desktop.schema import Checked, Count, Positive, Seed, Switch, Whole, fault


class Budgets(Checked):
    """Limits on the whole study, which a resumed study may change."""

    max_integrations: Count | None = None
    min_integrations: Annotated[Whole, Field(ge=0)] | None = None
    max_seconds: Positive | None = None
    """For each sitting: resuming starts this clock again."""
    max_calls: Count | None = None
    max_tokens: Count | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.max_integrations and (self.min_integrations or 0) > self.max_integrations:
            raise fault("min_integrations", "is above max_integrations; lower it")
        return self


class Settings(Checked):
    """Fixed when a study starts."""

    planner: Annotated[str, Field(strict=True)] = "builtin"
    seed: Seed = 0
    surveys: Switch = True
    models: Models = Field(default_factory=Models)
    """The model and effort of each role, for a planner that asks a language model."""
