# DeepSeek's reasoning model; the paper used DeepSeek-R1.
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(
        type="ServedLanguageModel",
        name="deepseek-reasoner",
        base_url="https://api.deepseek.com",
        key_variable="DEEPSEEK_API_KEY",
    ),
)
