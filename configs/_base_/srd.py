# How `tools/decouple.py` and `tools/infer.py` split a sentence. Training reads only the cache.
decoupler = dict(
    type="RelationDecoupler",
    llm=dict(type="LocalLanguageModel", name="google/flan-t5-base"),
    plain_prompt="Description: {query}. Write one short sentence saying only how the {target} "
    "relates to the {anchor}.",
    stop_early=True,
    split_between=True,
)
