default_scope = "mmdet3d"
runner_type = "mmdet3d.Lang3DRunner"  # with its scope: the scripts search from the root registry

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=10),
    checkpoint=dict(type="SafeCheckpointHook", interval=1, max_keep_ckpts=2, rule="greater"),
    visualization=dict(type="Lang3DVisualizationHook"),
)
visualizer = dict(type="Lang3DVisualizer", vis_backends=[dict(type="LocalVisBackend")])
env_cfg = dict(
    cudnn_benchmark=False,
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),
)
log_processor = dict(type="LogProcessor", window_size=50, by_epoch=True)
randomness = dict(seed=0)
log_level = "INFO"
load_from = None
resume = False
