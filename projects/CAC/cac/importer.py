"""Import weights of Vote2Cap-DETR++, which is CAC with dot-product attention and no context."""

from __future__ import annotations

import re
from pathlib import Path

from torch import Tensor

from mmlang3d.io.text import read_json
from mmlang3d.models.stored_text import text_to_tensor
from mmlang3d.structures import CLASSES
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.zoo.importing import (
    SHARED_RULES,
    Rules,
    read_baseline_weights,
    renamed,
    shipped_config,
    write_imported,
)

_FEATURES = 10  # xyz, colour, normal and height
_SPECIAL_WORDS = ["pad_", "unk", "sos", "eos"]
_RULES: Rules = [
    (
        r"angle_\w+_head|\.criterion\.|\.wpe\.|lm_head|(attn|crossattention)\.(masked_)?bias$(?<!_attn\.bias)",
        None,
    ),
    *SHARED_RULES,
    (r"\.mlp_module\.", "."),
    (r"interim_downsampling", "downsample"),
    (r"(encoder\.layers\.\d)\.self_attention", r"\1.attention"),
    (r"(encoder\.layers\.\d)\.norm1", r"\1.norm"),
    (r"(encoder\.layers\.\d)\.norm2|(decoder\.layers\.\d)\.norm3", r"\1\2.feed_forward.0"),
    (r"\.norm1\.", ".self_norm."),
    (r"\.norm2\.", ".cross_norm."),
    (r"\.linear1\.", ".feed_forward.1."),
    (r"\.linear2\.", ".feed_forward.4."),
    # Our perceptrons have a dropout after each ReLU, which shifts the later layers by one.
    (r"(FFN_vote)\.6\.", r"\1.8."),
    (r"(FFN_vote|encoder_to_decoder_projection\.layers)\.4\.", r"\1.5."),
    (
        r"(FFN_vote|encoder_to_decoder_projection\.layers|tokenB_proj|context_projector|pos_proj)\.3\.",
        r"\1.4.",
    ),
    (r"encoder_to_decoder_projection\.layers", "decoder.to_memory"),
    (r"pos_embedding\.gauss_B", "decoder.position_code.frequencies"),
    (r"revoting_module\.layer-", "decoder.refinements."),
    (r"query_projection\.layers", "decoder.query_code"),
    (r"vote_query_generator\.FFN_vote", "query_generator.voter"),
    (r"vote_query_generator\.set_abstraction", "query_generator.grouping"),
    (r"detector\.interim_proj", "query_bridge.links"),
    (r"mlp_heads\.sem_cls_head\.layers", "box_head.classify"),
    (r"mlp_heads\.(center|size)_head\.layers", r"box_head.\1"),
    (r"^captioner\.", "caption_head."),
    (r"transformer\.transformer\.", "language_model."),
    (r"wte\.weight", "embedding"),
    (r"\.h\.", ".blocks."),
    (r"\.ln_f\.", ".norm."),
    (r"\.ln_1\.", ".self_norm."),
    (r"\.ln_cross_attn\.", ".cross_norm."),
    (r"\.ln_2\.", ".feed_forward.0."),
    (r"\.mlp\.c_fc\.", ".feed_forward.1."),
    (r"\.mlp\.c_proj\.", ".feed_forward.3."),
    (r"\.attn\.c_attn\.", ".self_qkv."),
    (r"\.attn\.c_proj\.", ".self_output."),
    (r"\.crossattention\.c_attn\.", ".cross_kv."),
    (r"\.crossattention\.q_attn\.", ".cross_query."),
    (r"\.crossattention\.c_proj\.", ".cross_output."),
    (r"tokenB_proj", "query_token"),
    (r"context_projector", "memory_token"),
    (r"pos_proj", "position_token"),
    (r"pos_emb3d\.gauss_B", "position_code.frequencies"),
]


def import_vote2cap(path: Path, out: Path, vocabulary: Path | None = None) -> None:
    """A captioner, which needs the baseline's ``vocabulary`` file, or a detector alone."""
    weights = convert_vote2cap(read_baseline_weights(path), path)
    embedding = weights.get("caption_head.language_model.embedding")
    if embedding is None:
        weights = {name: value for name, value in weights.items() if name.startswith("detector.")}
    elif vocabulary is None:
        raise UserError(
            f"{path} does not hold its words. Give data/ScanRefer_vocabulary.json of "
            "https://github.com/ch3cook-fdu/Vote2Cap-DETR as --vocabulary."
        )
    else:
        weights["caption_head.language_model.words"] = text_to_tensor(
            "\n".join(read_vocabulary(vocabulary, len(embedding)))
        )
    config = shipped_config(
        f"cac/imported/vote2cap-imported_{'detection' if embedding is None else 'scanrefer'}.py"
    )
    write_imported(weights, config, CLASSES, path, out)


def convert_vote2cap(weights: dict[str, Tensor], path: Path) -> dict[str, Tensor]:
    """Our state dict for the baseline's, but for the vocabulary."""
    first = weights.get("detector.tokenizer.mlp_module.layer0.conv.weight")
    if first is None:
        raise DataError(f"{path} is not a checkpoint of Vote2Cap-DETR++.")
    if not any("revoting_module" in name for name in weights):
        raise DataError(
            f"{path} is of the earlier Vote2Cap-DETR, without ++, which we cannot load."
        )
    if first.shape[1] != _FEATURES:
        variant = (
            "the multi-view variant, which needs image features"
            if first.shape[1] > 128
            else "another variant"
        )
        raise DataError(
            f"{path} is {variant}: it reads {first.shape[1]} values a point. We load only "
            "XYZ_RGB_NORMAL, which reads 10."
        )
    ours = renamed(weights, _RULES)
    for linear, norm in ((0, 1), (4, 5)):  # a bias before a BatchNorm only shifts its mean
        voter = "detector.query_generator.voter"
        if (bias := ours.pop(f"{voter}.{linear}.bias", None)) is not None:
            ours[f"{voter}.{norm}.running_mean"] = ours[f"{voter}.{norm}.running_mean"] - bias
    for name, value in ours.items():
        if re.search(r"language_model\.blocks", name) and value.ndim == 2:
            ours[name] = value.T.contiguous()  # GPT-2 stores its linear maps as (in, out)
    return ours


def read_vocabulary(path: Path, size: int) -> list[str]:
    """The ``size`` words of their ``ScanRefer_vocabulary.json``, in the order of their ids."""
    content = read_json(path)
    ids = content.get("word2idx") if isinstance(content, dict) else None
    if not isinstance(ids, dict) or set(map(str, ids.values())) != set(map(str, range(len(ids)))):
        raise DataError(f"{path}: expected `word2idx`, from each word to its id, counting from 0")
    words = sorted(ids, key=lambda word: int(ids[word]))
    if len(words) != size:
        raise DataError(f"{path} has {len(words)} words, but the checkpoint has {size}.")
    if words[:4] != _SPECIAL_WORDS or any(word.split() != [word] for word in words):
        raise DataError(
            f"{path}: its first words must be {_SPECIAL_WORDS}, and none may hold a space"
        )
    return words
