# Qwen-Plus. The paper also tried Qwen-Turbo, whose name users report as retired.
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(
        type="ServedLanguageModel",
        name="qwen-plus",
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variable="DASHSCOPE_API_KEY",
    ),
)
