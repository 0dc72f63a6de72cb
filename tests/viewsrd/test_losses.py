import pytest
import torch
from mmdet3d.registry import MODELS
from mmlang3d.viewsrd.losses import row_loss
from torch.nn import functional as F


@pytest.mark.parametrize(
    ("config", "smoothing"),
    [
        (dict(type="RowCrossEntropyLoss", label_smoothing=0.1), 0.1),
        (dict(type="StockRowLoss", loss=dict(type="mmdet.CrossEntropyLoss")), 0.0),
    ],
)
def test_padding_changes_no_loss(config, smoothing):
    logits, labels = torch.randn(2, 1, 5, requires_grad=True), torch.tensor([[1], [4]])
    padded = logits.masked_fill(torch.arange(5) >= torch.tensor([3, 5])[:, None, None], -torch.inf)
    loss = row_loss(MODELS.build(config), padded, labels)
    alone = [
        F.cross_entropy(logits[row, :, :count], labels[row], label_smoothing=smoothing)
        for row, count in enumerate((3, 5))
    ]
    torch.testing.assert_close(loss, sum(alone) / 2)
    assert torch.autograd.grad(loss, logits)[0].isfinite().all()
