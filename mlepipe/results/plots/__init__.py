"""Pictures of fits. Only `figures` imports matplotlib, and only when one is drawn."""

from typing import Literal, TypeAlias

PlotKind: TypeAlias = Literal["density", "cdf", "qq", "probability", "return"]
