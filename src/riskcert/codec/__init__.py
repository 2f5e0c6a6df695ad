"""The bitstream of `model.bin` and its seeded generator. docs/message-format.md specifies both.

Released files must decode for ever, so nothing here may change its output.
"""
