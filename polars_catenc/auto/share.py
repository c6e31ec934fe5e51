from dataclasses import dataclass
from typing import ClassVar

from polars_catenc.encoders import Frequency
from polars_catenc.encoders.registry import register


@register
@dataclass(frozen=True, repr=False)
class Share(Frequency):
    """`Frequency` among the labelled rows, out of fold. `Auto` gives it to rare levels.

    A training row that counted itself would never look unseen, as many new rows do.
    """

    supervised: ClassVar[bool] = True
