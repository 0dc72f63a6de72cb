# OpenChat on a local Ollama. For vLLM, change the name and the port.
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(
        type="ServedLanguageModel",
        name="openchat",
        base_url="http://127.0.0.1:11434/v1",
        concurrency=2,
    ),
)
