"""One engine in four steps: `gather`, `view`, `learn` and `apply`, each a module here.

It names no concrete encoder or scheme. Other packages use only the names below.
"""

from polars_catenc.engine.apply import (
    expected_values,
    finished,
    obey,
    policy_message,
    towards_parents,
)
from polars_catenc.engine.backends.carried import Carried, OutOfOrder
from polars_catenc.engine.backends.gathered import Gathered
from polars_catenc.engine.columns import (
    ARRIVAL,
    CELL,
    FOLD,
    LEVEL,
    OWN,
    SHARE,
    SLOT,
    WEIGHT,
    of_encoder,
    on_rows,
    seen,
)
from polars_catenc.engine.gather import Statistics, gather, merge_statistics, merge_tables
from polars_catenc.engine.history import History
from polars_catenc.engine.layout import (
    arrange,
    formula_outputs,
    output_labels,
    output_names,
    output_type,
    replaced_column,
)
from polars_catenc.engine.learn import formulas_of
from polars_catenc.engine.lookup import Lookup, look_up
from polars_catenc.engine.outlook import ELAPSED, STEP, Outlook
from polars_catenc.engine.program import Program, Step, Untranslatable
from polars_catenc.engine.request import Chooser, Feature, Options, Request
from polars_catenc.engine.resolve import (
    arguments,
    as_encoders,
    require_numbers,
    resolve,
    with_needs,
)
from polars_catenc.engine.rows import Constants, TrainingRows, with_constants
from polars_catenc.engine.serving import encode_new, transform
from polars_catenc.engine.shares import Table
from polars_catenc.engine.steps import (
    Spellings,
    count_spellings,
    encode,
    find_constants,
    fit,
    fit_encode,
    merge_spellings,
    state_of,
)
from polars_catenc.engine.tables import State
from polars_catenc.engine.tasks import batches
from polars_catenc.engine.view import cell_values
