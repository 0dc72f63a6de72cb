# We have not trained at paper size. docs/model-zoo.md gives each result's data and method.
# mim cannot download our weights, and quotes `Weights` in its error, so that field says what to run.
Collections:
  - Name: ViewSRD
    Paper: https://arxiv.org/abs/2507.11261
    Metadata: {Weight: this config has no published weights; `mmlang3d zoo list` names those that exist}
Models:
  - {Name: viewsrd-sp_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd-sp_nr3d.py}
  - {Name: viewsrd-sp_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd-sp_scanrefer.py}
  - {Name: viewsrd-sp_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd-sp_sr3d.py}
  - {Name: viewsrd_multi3drefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_multi3drefer.py}
  - {Name: viewsrd_nr3d-sr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_nr3d-sr3d.py}
  - {Name: viewsrd_nr3d-sr3d-scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_nr3d-sr3d-scanrefer.py}
  - {Name: viewsrd_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_nr3d.py}
  - {Name: viewsrd_scanrefer-proposals, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer-proposals.py}
  - {Name: viewsrd_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer.py}
  - {Name: viewsrd_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_sr3d.py}
  - {Name: mvt_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/mvt_nr3d.py}
  - {Name: mvt_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/mvt_scanrefer.py}
  - {Name: mvt_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/mvt_sr3d.py}
  - {Name: viewsrd-sp, In Collection: ViewSRD, Config: configs/starter/starter-viewsrd-sp.py, Weights: run `mmlang3d zoo get viewsrd-sp`}
  - {Name: starter-viewsrd, In Collection: ViewSRD, Config: configs/starter/starter-viewsrd.py, Weights: run `mmlang3d zoo get starter-viewsrd`}
  - Name: viewsrd-sp-points_nr3d
    In Collection: ViewSRD
    Config: configs/viewsrd/real_points/viewsrd-sp-points_nr3d.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: Nr3D (32 val scans without colour)
        Metrics: {accuracy: 61.6}
  - Name: viewsrd-sp-points_scanrefer
    In Collection: ViewSRD
    Config: configs/viewsrd/real_points/viewsrd-sp-points_scanrefer.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: ScanRefer (32 val scans without colour)
        Metrics: {Acc@0.25: 59.5, Acc@0.5: 52.8}
  - Name: viewsrd-points_nr3d
    In Collection: ViewSRD
    Config: configs/viewsrd/real_points/viewsrd-points_nr3d.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: Nr3D (32 val scans without colour)
        Metrics: {accuracy: 36.3}
  - Name: viewsrd-boxes_nr3d
    In Collection: ViewSRD
    Config: configs/viewsrd/boxes/viewsrd-boxes_nr3d.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: Nr3D (ground-truth boxes and labels)
        Metrics: {accuracy: 74.1}
  - Name: viewsrd-boxes_nr3d-predicted
    In Collection: ViewSRD
    Config: configs/viewsrd/boxes/viewsrd-boxes_nr3d-predicted.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: Nr3D (ground-truth boxes with predicted labels)
        Metrics: {accuracy: 57.8}
  - Name: viewsrd-boxes_nr3d-detected
    In Collection: ViewSRD
    Config: configs/viewsrd/boxes/viewsrd-boxes_nr3d-detected.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: Nr3D (detected boxes)
        Metrics: {Acc@0.25: 48.0, Acc@0.5: 42.0}
  - Name: viewsrd-boxes_scanrefer-detected
    In Collection: ViewSRD
    Config: configs/viewsrd/boxes/viewsrd-boxes_scanrefer-detected.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: ScanRefer (detected boxes)
        Metrics: {Acc@0.25: 54.0, Acc@0.5: 48.7}
  - Name: viewsrd-boxes_vigil3d
    In Collection: ViewSRD
    Config: configs/viewsrd/boxes/viewsrd-boxes_vigil3d.py
    Results:
      - Task: 3D Visual Grounding
        Dataset: ViGiL3D (ground-truth boxes and labels)
        Metrics: {F1@0.25 by sentence: 32.2}
