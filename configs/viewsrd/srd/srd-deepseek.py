# DeepSeek's hosted model. The paper used DeepSeek-R1, whose name users report as retired.
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(
        type="ServedLanguageModel",
        name="deepseek-flash",
        base_url="https://api.deepseek.com",
        key_variable="DEEPSEEK_API_KEY",
    ),
)
