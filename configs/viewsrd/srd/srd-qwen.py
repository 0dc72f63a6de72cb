# Qwen-Turbo; the paper also tried name="qwen-plus".
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(
        type="ServedLanguageModel",
        name="qwen-turbo",
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variable="DASHSCOPE_API_KEY",
    ),
)
