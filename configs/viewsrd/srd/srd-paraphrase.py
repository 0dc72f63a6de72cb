# The ablation with generic paraphrases in place of SRD.
decoupler = dict(
    type="QueryParaphraser", llm=dict(type="LocalLanguageModel", name="google/flan-t5-base")
)
