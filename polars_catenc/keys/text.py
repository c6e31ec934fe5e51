"""Makes one spelling of texts that differ in case, spacing, accents, punctuation or form."""

import polars as pl

# "#", "%" and "*" tell C from C#, 5 from 5%, and A from A*.
_MARKS = r"[\s\p{P}&&[^#%*]]"
_NUMBER = rf"(?:\B-)?(?:\B\.)?\d+(?:{_MARKS}+\d+)*"
_GRADE = r"\b\p{L}{1,2}-\B"


def lowered(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase()


def folded(text: pl.Expr) -> pl.Expr:
    """Without case, accents or invisible marks. Other scripts' vowel signs are no accents."""
    text = text.str.normalize("NFKD").str.to_lowercase().str.replace_many({"ß": "ss", "ς": "σ"})
    return text.str.replace_all("[\u0300-\u036f\\p{Cf}]", "").str.normalize("NFC")


def spaced(text: pl.Expr) -> pl.Expr:
    """Folded, with one space for each run of spaces and punctuation."""
    return folded(text).str.replace_all(f"{_MARKS}+", " ").str.strip_chars()


def cleaned(text: pl.Expr) -> pl.Expr:
    """Folded, without spaces or punctuation, except where that would change a number or a grade."""
    text = folded(text.str.replace_all("[⁰¹²³⁴-⁹]+", "^$0")).str.replace_all(r"[\p{Pd}−]", "-")
    kept = text.str.extract_all(rf"{_NUMBER}|{_GRADE}|[^\d{_MARKS}]+").list.join("")
    return kept.str.replace_all(r"\s*(\p{P})\s*|(\s)\s*", "$1$2")
