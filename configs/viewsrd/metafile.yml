# No entry has Weights or Results: we have not trained at paper size.
Collections:
  - Name: ViewSRD
    Paper: https://arxiv.org/abs/2507.11261
Models:
  - {Name: viewsrd_nr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_nr3d.py}
  - {Name: viewsrd_scanrefer-proposals, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer-proposals.py}
  - {Name: viewsrd_scanrefer, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_scanrefer.py}
  - {Name: viewsrd_sr3d, In Collection: ViewSRD, Config: configs/viewsrd/viewsrd_sr3d.py}
