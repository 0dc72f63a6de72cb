# The target classifier of `demo --from-scratch`.
_base_ = ["../target-classifier_sr3d.py"]

model = dict(
    text_encoder=dict(
        name="google/bert_uncased_L-2_H-128_A-2", out_channels=128, freeze_embeddings=True
    )
)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
train_cfg = dict(max_epochs=1)
