# No LLM: for template sentences.
decoupler = dict(type="RelationDecoupler", llm=dict(type="ClauseRewriter"), relations=["near"])
