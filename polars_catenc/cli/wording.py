"""The library's messages name Python arguments, and the command's name its options."""

import re

_ARGUMENT = re.compile(r"(?<![\w'(=])(target|positive|classes|columns|weight|time|group)=(?=\W|$)")


def in_shell_terms(message: str) -> str:
    return _ARGUMENT.sub(r"--\1", message)
