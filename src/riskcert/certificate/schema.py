"""The JSON Schema of a certificate. `make schema` publishes it in docs/."""

import json
from typing import Any

from riskcert.certificate.document import Certificate


def json_schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | Certificate.model_json_schema()


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
