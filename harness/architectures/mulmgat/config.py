"""MulM-GAT's settings."""

from typing import Self

from pydantic import model_validator

from harness.contract import Config, Count, Rate, Weight


class MulMGATConfig(Config):
    cells: Count
    emotion_width: Count
    heads: Count
    tokens: Count
    token_width: Count
    text_cells: Count
    dropout: Rate
    augmentation_rate: Rate
    alpha: Weight
    gender_weight: Weight
    sampling_power: Weight  # 1 draws every class equally often, 0 as the data has them
    branch_share: Rate  # of the epochs, in which the branches train alone
    signals: bool = True  # spectrograms and frames where the data has them; otherwise vectors

    augmentation: bool = True
    eed: bool = True  # or a BiLSTM in its place
    gender: bool = True
    sememnn: bool = True  # or a pretrained encoder's vectors
    gat: bool = True  # or a dense layer

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if 2 * self.cells % self.heads:
            raise ValueError("heads must divide twice the cells")
        return self
