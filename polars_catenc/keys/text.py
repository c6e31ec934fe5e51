"""Makes one spelling of texts that differ in case, spacing, accents, punctuation or form."""

import polars as pl

# "#" and "%" tell C from C# and 5 from 5%.
_SEPARATORS = r"[\s\p{P}&&[^#%]]"
_KEPT = "\ue000"


def lowered(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase()


def folded(text: pl.Expr) -> pl.Expr:
    """Without case, accents or invisible marks. Other scripts' vowel signs are no accents."""
    text = text.str.normalize("NFKD").str.to_lowercase().str.replace_many({"ß": "ss", "ς": "σ"})
    return text.str.replace_all("[\u0300-\u036f\\p{Cf}]", "").str.normalize("NFC")


def spaced(text: pl.Expr) -> pl.Expr:
    """Folded, with one space for each run of spaces and punctuation."""
    return folded(text).str.replace_all(f"{_SEPARATORS}+", " ").str.strip_chars()


def cleaned(text: pl.Expr) -> pl.Expr:
    """Folded, without spaces or punctuation, except where that would change a number or a grade."""
    text = folded(text).str.strip_chars()
    text = text.str.replace_all(r"^-(\d)", f"{_KEPT}$1").str.replace(r"(\w) ?-$", f"${{1}}{_KEPT}")
    # A match takes the digit that follows, so every other gap is left for a second pass.
    for _ in range(2):
        text = text.str.replace_all(rf"(\d){_SEPARATORS}+(\d)", f"${{1}}{_KEPT}$2")
    return text.str.replace_all(_SEPARATORS, "").str.replace_all(_KEPT, "-", literal=True)
