"""Import weights of MVT, which is ViewSRD without its view tokens, two modules and anchors."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from torch import Tensor

from mmlang3d.io.scannet.metadata import read_label_table
from mmlang3d.io.text import read_json, read_text
from mmlang3d.models.stored_text import text_to_tensor
from mmlang3d.utils.errors import DataError, UserError
from mmlang3d.utils.hub import load_pretrained
from mmlang3d.zoo.importing import (
    SHARED_RULES,
    Rules,
    read_baseline_weights,
    renamed,
    shipped_config,
    write_imported,
)

_POOLINGS = {"avg": "mean", "avgmax": "mean+max", "max": "max"}
_RULES: Rules = [
    (r"position_ids|\.pooler\.|^obj_clf\.|^object_language_clf\.3\.bias", None),
    (r"encoder\.2\.mlps\.0\.layer0\.conv", "whole.0"),
    (r"encoder\.2\.mlps\.0\.layer0\.bn\.bn", "whole.1"),
    (r"encoder\.2\.mlps\.0\.layer1\.conv", "whole.4"),
    (r"encoder\.2\.mlps\.0\.layer1\.bn\.bn", "whole.5"),
    (r"encoder\.2\.mlps\.0\.layer2\.conv", "whole.8"),
    (r"encoder\.2\.mlps\.0\.layer2\.bn\.bn", "whole.9"),
    (r"\.encoder\.(\d)\.mlps\.0", r".stages.\1"),
    *SHARED_RULES,
    (r"object_encoder\.fc", "object_encoder.output"),
    (r"^language_encoder", "text_encoder.model"),
    (r"^refer_encoder", "fusion"),
    (r"\.linear1\.", ".feed_forward.0."),
    (r"\.linear2\.", ".feed_forward.3."),
    (r"\.norm1\.", ".self_norm."),
    (r"\.norm2\.", ".cross_norm."),
    (r"\.norm3\.", ".final_norm."),
    (r"^language_clf", "head.name"),
    (r"^object_language_clf", "head.pick"),
    (r"^obj_feature_mapping", "object_feature"),
    (r"^box_feature_mapping", "box_feature"),
]


def import_mvt(
    path: Path, out: Path, vocabulary: Path | None = None, labels: Path | None = None
) -> None:
    """A checkpoint of MVT, or of CoT3DRef's MVT baseline.

    Args:
        vocabulary: BERT's ``vocab.txt``; by default that of bert-base-uncased.
        labels: ScanNet's label table, or a file with one class a line. The checkpoint has no names
            for its classes. They never affect the pick, so without this they are only numbered.
    """
    weights = convert_mvt(read_baseline_weights(path), path)
    count = len(weights["head.name.3.weight"])
    names = [f"class {number}" for number in range(count)]
    if labels is not None:
        is_table = labels.suffix.lower() == ".tsv"
        names = (
            sorted(read_label_table(labels)) if is_table else read_text(labels).strip().split("\n")
        )
        if len(names) != count:
            raise DataError(f"{labels} names {len(names)} classes, but {path} has {count}.")
    config = shipped_config("viewsrd/imported/mvt-imported_nr3d.py")
    config.merge_from_dict(
        {"model.num_classes": count, "model.text_encoder.name": None, **run_settings(path)}
    )
    weights["class_names.stored"] = text_to_tensor("\n".join(names))
    weights["text_encoder.recipe"] = _bert_recipe(weights, vocabulary, path)
    write_imported(weights, config, names, path, out)


def _bert_recipe(weights: dict[str, Tensor], vocabulary: Path | None, path: Path) -> Tensor:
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


def convert_mvt(weights: dict[str, Tensor], path: Path) -> dict[str, Tensor]:
    """Our state dict for the baseline's, but for the class list and the tokenizer."""
    if not any(name.startswith("refer_encoder.") for name in weights):
        raise DataError(f"{path} is not a checkpoint of MVT.")
    if "object_language_clf.3.weight" not in weights:
        raise DataError(
            f"{path} has another head than MVT's, as CoT3DRef's own model does. We cannot load it."
        )
    return renamed(weights, _RULES)


def run_settings(path: Path) -> dict[str, Any]:
    """Overrides of our config, from the ``config.json.txt`` of the checkpoint's run, if it is
    near."""
    found = (folder / "config.json.txt" for folder in path.absolute().parents[:2])
    file = next((file for file in found if file.is_file()), None)
    if file is None:
        return {}
    settings = read_json(file)
    try:
        return {
            "model.fusion.pooling": _POOLINGS[settings.get("aggregate_type", "avg")],
            "model.num_views": int(settings.get("view_number", 4)),
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{file}: its aggregate_type or view_number is not MVT's: {error!r}"
        ) from None
