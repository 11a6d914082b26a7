"""Reads as much of protobuf's text format as the tests' specs use."""

import re

_TOKEN = re.compile(r'"[^"]*"|[{}\[\]]|[^\s{}\[\]:,]+')


class Message:
    def __init__(self, fields):
        self.fields = fields

    def all(self, name):
        return [value for key, value in self.fields if key == name]

    def get(self, name, default=None):
        return next(iter(self.all(name)), default)


def _scalar(token):
    if token.startswith('"'):
        return token[1:-1]
    if token in ("true", "false"):
        return token == "true"
    if token[0].isupper():
        return token
    return int(token) if token.lstrip("-").isdigit() else float(token)


def _message(tokens):
    fields = []
    while (name := next(tokens, "}")) != "}":
        token = next(tokens)
        if token == "{":
            fields.append((name, _message(tokens)))
        elif token == "[":
            fields += [(name, _scalar(t)) for t in iter(lambda: next(tokens), "]")]
        else:
            fields.append((name, _scalar(token)))
    return Message(fields)


def parse(text):
    return _message(iter(_TOKEN.findall(text)))
