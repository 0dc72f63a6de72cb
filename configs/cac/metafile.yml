# We have not trained at paper size. docs/model-zoo.md gives each result's data and method.
# mim cannot download our weights, and quotes `Weights` in its error, so that field says what to run.
Collections:
  - Name: CAC
    Paper: https://arxiv.org/abs/2605.08808
    Metadata: {Weight: this config has no published weights; `mmlang3d zoo list` names those that exist}
Models:
  - {Name: cac-sp_mle_nr3d, In Collection: CAC, Config: configs/cac/cac-sp_mle_nr3d.py}
  - {Name: cac-sp_mle_scanrefer, In Collection: CAC, Config: configs/cac/cac-sp_mle_scanrefer.py}
  - {Name: cac-sp_scst_nr3d, In Collection: CAC, Config: configs/cac/cac-sp_scst_nr3d.py}
  - {Name: cac-sp_scst_scanrefer, In Collection: CAC, Config: configs/cac/cac-sp_scst_scanrefer.py}
  - {Name: cac-o_mle_nr3d, In Collection: CAC, Config: configs/cac/cac-o_mle_nr3d.py}
  - {Name: cac-o_mle_scanrefer, In Collection: CAC, Config: configs/cac/cac-o_mle_scanrefer.py}
  - {Name: cac-o_scst_nr3d, In Collection: CAC, Config: configs/cac/cac-o_scst_nr3d.py}
  - {Name: cac-o_scst_scanrefer, In Collection: CAC, Config: configs/cac/cac-o_scst_scanrefer.py}
  - {Name: cac-oh_mle_nr3d, In Collection: CAC, Config: configs/cac/cac-oh_mle_nr3d.py}
  - {Name: cac-oh_mle_scanrefer, In Collection: CAC, Config: configs/cac/cac-oh_mle_scanrefer.py}
  - {Name: cac-oh_scst_nr3d, In Collection: CAC, Config: configs/cac/cac-oh_scst_nr3d.py}
  - {Name: cac-oh_scst_scanrefer, In Collection: CAC, Config: configs/cac/cac-oh_scst_scanrefer.py}
  - {Name: cac_detection_scannet, In Collection: CAC, Config: configs/cac/cac_detection_scannet.py}
  - {Name: vote2cap_detection_scannet, In Collection: CAC, Config: configs/cac/vote2cap_detection_scannet.py}
  - {Name: vote2cap_mle_nr3d, In Collection: CAC, Config: configs/cac/vote2cap_mle_nr3d.py}
  - {Name: vote2cap_mle_scanrefer, In Collection: CAC, Config: configs/cac/vote2cap_mle_scanrefer.py}
  - {Name: vote2cap_scst_nr3d, In Collection: CAC, Config: configs/cac/vote2cap_scst_nr3d.py}
  - {Name: vote2cap_scst_scanrefer, In Collection: CAC, Config: configs/cac/vote2cap_scst_scanrefer.py}
  - {Name: cac-o_finetune_scanrefer, In Collection: CAC, Config: configs/cac/imported/cac-o_finetune_scanrefer.py}
  - {Name: cac-oh_finetune_scanrefer, In Collection: CAC, Config: configs/cac/imported/cac-oh_finetune_scanrefer.py}
  - {Name: cac-sp, In Collection: CAC, Config: configs/starter/starter-cac-sp.py, Weights: run `mmlang3d zoo get cac-sp`}
  - {Name: starter-cac, In Collection: CAC, Config: configs/starter/starter-cac_detection.py, Weights: run `mmlang3d zoo get starter-cac`}
  - {Name: vote2cap-detr++_scanrefer, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_scanrefer.py, Weights: run `mmlang3d zoo get vote2cap-detr++_scanrefer`}
  - {Name: vote2cap-detr++_scst_scanrefer, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_scanrefer.py, Weights: run `mmlang3d zoo get vote2cap-detr++_scst_scanrefer`}
  - {Name: vote2cap-detr++_detection, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_detection.py, Weights: run `mmlang3d zoo get vote2cap-detr++_detection`}
  - Name: cac-sp-points_scst
    In Collection: CAC
    Config: configs/cac/real_points/cac-sp-points_scst.py
    Results:
      - Task: 3D Dense Captioning
        Dataset: ScanRefer (32 val scans without colour)
        Metrics: {CIDEr@0.5: 84.7, mAP@0.5: 62.2}
  - Name: cac-points_detection
    In Collection: CAC
    Config: configs/cac/real_points/cac-points_detection.py
    Results:
      - Task: 3D Object Detection
        Dataset: ScanNet (32 val scans without colour)
        Metrics: {mAP@0.25: 34.0, mAP@0.5: 16.6}
  - Name: cac-points_mle
    In Collection: CAC
    Config: configs/cac/real_points/cac-points_mle.py
    Results:
      - Task: 3D Dense Captioning
        Dataset: ScanRefer (32 val scans without colour)
        Metrics: {CIDEr@0.5: 30.3, mAP@0.5: 18.5}
