"""Import a peer's checkpoint as one of ours."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from mmdet3d.registry import MODELS
from mmengine import Config
from mmengine.registry import init_default_scope
from torch import Tensor

from mmlang3d.io.scannet.metadata import read_label_table
from mmlang3d.io.text import read_text
from mmlang3d.models.stored_text import text_to_tensor
from mmlang3d.structures import CLASSES
from mmlang3d.utils.errors import DataError, UserError, abridged
from mmlang3d.utils.files import shipped
from mmlang3d.utils.hub import load_pretrained
from mmlang3d.utils.log import logger
from mmlang3d.zoo.format import check_weights_fit
from mmlang3d.zoo.packing import write_checkpoint

from .mvt import convert_mvt, run_settings
from .renaming import read_peer_weights
from .vote2cap import convert_vote2cap, read_vocabulary

Weights = dict[str, Tensor]


def import_vote2cap(path: Path, out: Path, vocabulary: Path | None = None) -> None:
    """A captioner, which needs the peer's ``vocabulary`` file, or a detector alone."""
    weights = convert_vote2cap(read_peer_weights(path), path)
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
    config = _config(
        f"cac/imported/vote2cap-imported_{'detection' if embedding is None else 'scanrefer'}.py"
    )
    _write(_built(config), weights, config, CLASSES, path, out)


def import_mvt(
    path: Path, out: Path, vocabulary: Path | None = None, labels: Path | None = None
) -> None:
    """A checkpoint of MVT, or of CoT3DRef's MVT baseline.

    Args:
        vocabulary: BERT's ``vocab.txt``; by default that of bert-base-uncased.
        labels: ScanNet's label table, or a file with one class a line. The checkpoint has no names
            for its classes. They never affect the pick, so without this they are only numbered.
    """
    weights = convert_mvt(read_peer_weights(path), path)
    count = len(weights["head.name.3.weight"])
    names = [f"class {number}" for number in range(count)]
    if labels is not None:
        is_table = labels.suffix.lower() == ".tsv"
        names = (
            sorted(read_label_table(labels)) if is_table else read_text(labels).strip().split("\n")
        )
        if len(names) != count:
            raise DataError(f"{labels} names {len(names)} classes, but {path} has {count}.")
    config = _config("viewsrd/imported/mvt-imported_nr3d.py")
    config.merge_from_dict(
        {"model.num_classes": count, "model.text_encoder.name": None, **run_settings(path)}
    )
    weights["class_names.stored"] = text_to_tensor("\n".join(names))
    weights["text_encoder.recipe"] = _bert_recipe(weights, vocabulary, path)
    _write(_built(config), weights, config, names, path, out)


def _bert_recipe(weights: Weights, vocabulary: Path | None, path: Path) -> Tensor:
    from tokenizers import BertWordPieceTokenizer
    from transformers import AutoTokenizer, BertConfig

    if vocabulary is None:
        tokenizer = load_pretrained(
            AutoTokenizer, "google-bert/bert-base-uncased"
        ).backend_tokenizer
    else:
        words = read_text(vocabulary).rstrip("\n").split("\n")
        try:
            tokenizer = BertWordPieceTokenizer({word: index for index, word in enumerate(words)})
        except TypeError as error:
            raise DataError(f"{vocabulary}: not a vocab.txt of BERT: {error}") from None
    size = len(weights["text_encoder.model.embeddings.word_embeddings.weight"])
    if tokenizer.get_vocab_size() != size:
        raise UserError(
            f"{path} has {size} tokens, but {vocabulary or 'bert-base-uncased'} has "
            f"{tokenizer.get_vocab_size()}. Give its own vocab.txt as --vocabulary."
        )
    config = json.loads(BertConfig(vocab_size=size, num_hidden_layers=3).to_json_string(False))
    return text_to_tensor(json.dumps({"config": config, "tokenizer": tokenizer.to_str()}))


def _config(name: str) -> Config:
    return Config.fromfile(shipped(f"configs/{name}"))


def _built(config: Config) -> Any:
    init_default_scope("mmdet3d")
    return MODELS.build(config.model)


def _write(
    model: Any, weights: Weights, config: Config, classes: Any, path: Path, out: Path
) -> None:
    try:
        unused = model.load_state_dict(weights, strict=False).unexpected_keys
    except RuntimeError:
        unused = []  # a wrong shape, which the next check names
    check_weights_fit(model, weights, path)
    if unused:
        raise DataError(
            f"{path} is of a variant that we cannot load: it also has {abridged(unused, 3)}"
        )
    write_checkpoint(out, weights, config, {"dataset_meta": {"classes": list(classes)}})
    logger.info("%s: %d tensors from %s", out, len(weights), path)
