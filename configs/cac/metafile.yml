# We have not trained at paper size. Where an entry has Weights, that is a name of `mmlang3d zoo list`.
Collections:
  - Name: CAC
    Paper: https://arxiv.org/abs/2605.08808
Models:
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
  - {Name: starter-cac, In Collection: CAC, Config: configs/starter/starter-cac_detection.py, Weights: starter-cac}
  - {Name: vote2cap-detr++_scanrefer, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_scanrefer.py, Weights: vote2cap-detr++_scanrefer}
  - {Name: vote2cap-detr++_scst_scanrefer, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_scanrefer.py, Weights: vote2cap-detr++_scst_scanrefer}
  - {Name: vote2cap-detr++_detection, In Collection: CAC, Config: configs/cac/imported/vote2cap-imported_detection.py, Weights: vote2cap-detr++_detection}
