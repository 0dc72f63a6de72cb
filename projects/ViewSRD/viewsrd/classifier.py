"""The first step of SRD: which class does a sentence ask for?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mmdet3d.registry import METRICS, MODELS
from mmdet3d.structures import Det3DDataSample
from mmengine.evaluator import BaseMetric
from mmengine.model import BaseModel
from torch import Tensor, nn

from mmlang3d.models.contracts import ClassRows, layer_with_classes

from .class_names import ClassNames
from .layers import Config
from .losses import row_loss


@MODELS.register_module()
class TargetClassifier(BaseModel):
    """One linear layer on the text encoder's first token. Predicts ``pred_label``.

    Args:
        text_encoder: the config of the text encoder.
        loss: a ``contracts.RowLoss`` on the class logits.
        num_classes: at least as many as the label table has.
        data_preprocessor: the config of what moves a batch to the device.
        init_cfg: mmengine's initialisation.
        train_cfg: unused; MMDetection3D's ``init_model`` passes it.
        test_cfg: unused, like ``train_cfg``.
    """

    def __init__(
        self,
        text_encoder: Config,
        loss: Config,
        num_classes: int = 607,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
        train_cfg: None = None,
        test_cfg: None = None,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        self.class_names = ClassNames(num_classes)
        self.text_encoder, self.loss = MODELS.build(text_encoder), MODELS.build(loss)
        self.linear = nn.Linear(self.text_encoder.out_channels, num_classes)

    def forward(
        self, inputs: Any, data_samples: list[Det3DDataSample], mode: str = "tensor"
    ) -> Any:
        queries = [sample.sentences[0] for sample in data_samples]
        if mode == "predict":
            for sample, label in zip(data_samples, self.classify(queries), strict=True):
                sample.pred_label = label
            return data_samples
        logits = self._logits(queries)
        if mode != "loss":
            return logits
        labels = self.class_names.indices(sample.target_label for sample in data_samples)
        return {"loss_class": row_loss(self.loss, logits[:, None], labels[:, None])}

    def class_weights(self) -> dict[str, ClassRows]:
        return layer_with_classes("linear", ClassRows())

    def classify(self, sentences: Sequence[str]) -> list[str]:
        names = self.class_names.names
        return [names[index] for index in self._logits(sentences).argmax(-1).tolist()]

    def _logits(self, sentences: Sequence[str]) -> Tensor:
        return self.linear(self.text_encoder(sentences)[0][:, 0])[:, : len(self.class_names.names)]


@METRICS.register_module()
class TargetClassMetric(BaseMetric):
    """``accuracy``: the percentage of sentences whose target class is predicted."""

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        self.results += [sample["pred_label"] == sample["target_label"] for sample in data_samples]

    def compute_metrics(self, results: list[bool]) -> dict[str, float]:
        return {"accuracy": 100 * sum(results) / len(results)}
