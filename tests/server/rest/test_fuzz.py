"""Schemathesis sends valid and invalid requests to every route of the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

EXAMPLES = 6


@pytest.mark.parametrize("mode", list(GenerationMode))
def test_no_request_causes_a_server_error_or_an_undocumented_answer(server, name, mode):
    key = server.key(name, rights="admin")
    server.vault(name).remember("There is something to list.")
    with server.http(key) as http:
        schema = schemathesis.openapi.from_dict(http.get("/openapi.json").json())
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    sent = []

    def fuzz(operation):
        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(generation_mode=mode))
        def run(case):
            sent.append(case)
            case.call_and_validate(
                base_url=server.url,
                headers={"Authorization": f"Bearer {key}"},
                checks=[not_a_server_error, content_type_conformance, response_schema_conformance],
                timeout=120,
            )

        run()

    for operation in operations:
        definition = operation.definition.raw
        takes_json = "application/json" in definition.get("requestBody", {}).get("content", {})
        constrained = any(p["in"] != "path" for p in definition.get("parameters", ()))
        if mode is GenerationMode.POSITIVE or takes_json or constrained:
            fuzz(operation)
    assert len(sent) > len(operations)
