"""How the kinds of pretrained text model differ, and how each is loaded."""

from __future__ import annotations

from typing import Any, NamedTuple

from torch import nn

from mmlang3d.utils.errors import UserError
from mmlang3d.utils.hub import load_pretrained

# Keys with which a Hugging Face config can pull in code. None is needed to rebuild a BERT.
_CODE_KEYS = ("auto_map", "implementation", "quantization", "_name_or_path")


class Family(NamedTuple):
    """BERT's ways are the defaults.

    Attributes:
        model_class: in ``transformers``.
        part: the attribute of that class that encodes, in releases where it has one.
        summary: where the model was trained to sum up a sentence, or else "mean".
        has_start_token: whether a summary can take the first token's place without losing a word.
        is_tower: of an image and text model. It takes ids, and only so many of them.
        reads_padding: it was trained on padding to its full length, without a mask.
    """

    model_class: str = "AutoModel"
    part: str = ""
    summary: str = "first"
    has_start_token: bool = True
    is_tower: bool = False
    reads_padding: bool = False


_SIGLIP = Family("SiglipTextModel", "text_model", "last", False, is_tower=True, reads_padding=True)
_FAMILIES = {
    "clip_text_model": Family("CLIPTextModel", "text_model", "last", is_tower=True),
    "siglip_text_model": _SIGLIP,
    "siglip2_text_model": _SIGLIP._replace(model_class="Siglip2TextModel"),
    "t5": Family("T5EncoderModel", "encoder", "mean", has_start_token=False),
    "mt5": Family("MT5EncoderModel", "encoder", "mean", has_start_token=False),
}


def family_of(config: Any) -> Family:
    return _FAMILIES.get(config.model_type, Family())


def load_config_and_tokenizer(name: str, overrides: dict[str, Any]) -> tuple[Any, str]:
    """The config of the text model alone, and its tokenizer as JSON."""
    import transformers as hf

    config = load_pretrained(hf.AutoConfig, name, **overrides)
    if f"{config.model_type}_text_model" in _FAMILIES:
        config = config.text_config
        config.update(overrides)
    if config.model_type not in _FAMILIES and not _is_like_bert(config):
        raise UserError(
            f"{name} is a {config.model_type} model, which cannot be the text encoder. That takes "
            "a BERT-like model, the text tower of CLIP or SigLIP, or the encoder of T5."
        )
    if not family_of(config).reads_padding:
        return config, load_pretrained(hf.AutoTokenizer, name).backend_tokenizer.to_str()
    # SigLIP's own tokenizer class cannot be stored as JSON, and its config names no padding.
    tokenizer = load_pretrained(hf.PreTrainedTokenizerFast, name)
    config.pad_token_id = tokenizer.pad_token_id
    return config, tokenizer.backend_tokenizer.to_str()


def _is_like_bert(config: Any) -> bool:
    """In a decoder, such as GPT-2, the first token knows nothing of the others."""
    import transformers as hf

    kind = type(config)
    is_decoder = (
        kind in hf.MODEL_FOR_CAUSAL_LM_MAPPING and kind not in hf.MODEL_FOR_MASKED_LM_MAPPING
    )
    return hasattr(config, "vocab_size") and not (is_decoder or config.is_encoder_decoder)


def pretrained_model(name: str, config: Any) -> Any:
    import transformers as hf

    model = load_pretrained(getattr(hf, family_of(config).model_class), name, config=config)
    return _encoding_part(model)


def untrained_model(settings: dict[str, Any]) -> Any:
    """From a config as plain data."""
    import transformers as hf

    plain = {k: v for k, v in settings.items() if not any(part in k for part in _CODE_KEYS)}
    if family := _FAMILIES.get(plain["model_type"]):
        model_class = getattr(hf, family.model_class)
        return _encoding_part(model_class(model_class.config_class.from_dict(plain)))
    config = hf.AutoConfig.for_model(**plain)
    return _encoding_part(hf.AutoModel.from_config(config, trust_remote_code=False))


def _encoding_part(model: Any) -> Any:
    """Without the layers after the hidden states, which would get no gradient."""
    family = family_of(model.config)
    model = getattr(model, family.part, model)
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    if family.reads_padding:
        model.head = nn.Identity()
    return model.float()


def word_embeddings(model: Any) -> nn.Module:
    is_tower = family_of(model.config).is_tower
    return model.embeddings.token_embedding if is_tower else model.get_input_embeddings()
