"""The page's types, from the routes' models. `npm run types` in `frontend/` writes them."""

import json
from typing import Any

from fastapi import FastAPI

from gatewright.review.messages import Action
from gatewright.review.routes import add_routes

Schema = dict[str, Any]

_HEADER = "// Generated from gatewright.review by `npm run types`. Do not edit.\n"
_SCALARS = {"integer": "number", "number": "number", "string": "string", "boolean": "boolean"}
_FRAMEWORK_MODELS = ("Outcome_", "HTTPValidationError", "ValidationError")
# A list of at most this many items becomes a tuple, so that its first is known to be there.
_MAX_TUPLE = 3


def typescript() -> str:
    """An interface for each model, `Reads` for the views, and `Actions` for the rest."""
    add_routes(app := FastAPI(separate_input_output_schemas=False))
    document = app.openapi()
    models, reads, actions = document["components"]["schemas"], {}, {}
    own = " | ".join(map(json.dumps, Action.model_fields))
    for path, methods in document["paths"].items():
        name = json.dumps(path.removeprefix("/api/"))
        if view := methods.get("get"):
            parameters = view.get("parameters", [])
            query = {
                "properties": {each["name"]: each["schema"] for each in parameters},
                "required": [each["name"] for each in parameters if each["required"]],
            }
            reply = _type(_content(view["responses"]["200"]))
            reads[name] = f"{{ query: {{ {' '.join(_fields(query))} }}; reply: {reply} }}"
        if action := methods.get("post"):
            outcome = models[_type(_content(action["responses"]["200"]))]
            answer = _type(outcome["properties"]["result"]["anyOf"][0])
            request = _type(_content(action["requestBody"]))
            actions[name] = f"{{ request: Omit<{request}, {own}>; answer: {answer} }}"
    interfaces = {
        name: _fields(schema)
        for name, schema in sorted(models.items())
        if not name.startswith(_FRAMEWORK_MODELS)
    }
    for name, table in (("Reads", reads), ("Actions", actions)):
        interfaces[name] = [f"{key}: {value};" for key, value in sorted(table.items())]
    blocks = (
        "\n  ".join([f"export interface {name} {{", *lines]) + "\n}\n"
        for name, lines in interfaces.items()
    )
    return "\n".join([_HEADER, *blocks])


def _content(body: Schema) -> Schema:
    schema: Schema = body.get("content", {}).get("application/json", {}).get("schema", {})
    return schema


def _fields(schema: Schema) -> list[str]:
    return [
        f"{name}{'' if name in schema.get('required', ()) else '?'}: {_type(field)};"
        for name, field in schema["properties"].items()
    ]


def _type(schema: Schema) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case {"enum": values} | {"const": values}:
            return " | ".join(map(json.dumps, values if "enum" in schema else [values]))
        case {"anyOf": choices} | {"oneOf": choices}:
            return " | ".join(map(_type, choices))
        case {"prefixItems": items}:
            return f"[{', '.join(map(_type, items))}]"
        case {"items": item, "minItems": least, "maxItems": most} if most <= _MAX_TUPLE:
            return f"[{', '.join(_type(item) + '?' * (place >= least) for place in range(most))}]"
        case {"items": item}:
            return f"Array<{_type(item)}>"
        case {"additionalProperties": dict(value)}:
            return f"Record<string, {_type(value)}>"
        case {"type": "null"}:
            return "null"
    return _SCALARS.get(schema.get("type", ""), "unknown")


if __name__ == "__main__":
    print(typescript(), end="")
