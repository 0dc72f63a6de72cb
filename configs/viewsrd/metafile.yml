# We have not trained at paper size. Where an entry has Weights, that is a name of `mmlang3d zoo list`.
Collections:
  - Name: ViewSRD
    Paper: https://arxiv.org/abs/2507.11261
Models:
  - {Name: viewsrd_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_nr3d.py}
  - {Name: viewsrd_scanrefer-proposals, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer-proposals.py}
  - {Name: viewsrd_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer.py}
  - {Name: viewsrd_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_sr3d.py}
  - {Name: mvt_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/mvt_nr3d.py}
  - {Name: mvt_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/mvt_scanrefer.py}
  - {Name: mvt_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/mvt_sr3d.py}
  - {Name: starter-viewsrd, In Collection: ViewSRD, Config: configs/starter/starter-viewsrd.py, Weights: starter-viewsrd}
