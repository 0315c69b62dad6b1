import logging

logger = logging.getLogger("society_node")


class SocietyError(Exception):
    """A refusal or a failure. `code` is one of the node's stable codes, such as `not_found`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def client_closed() -> SocietyError:
    return SocietyError("closed", "This client is closed. Call connect() again.")


def invalid(message: str) -> SocietyError:
    return SocietyError("invalid_input", message)
