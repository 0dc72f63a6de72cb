# The default LLM in 8-bit integers, for a CPU. It needs the extra `quantized`.
_base_ = ["../../_base_/srd.py"]

decoupler = dict(llm=dict(type="QuantizedLanguageModel"))
