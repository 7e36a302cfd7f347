"""The hidden layers that the major and course MLPs share."""

from itertools import pairwise

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from models.estimators.features import ChoiceQuery, Features
from models.estimators.layers import ACTIVATIONS, Activation, sum_rows
from models.estimators.member import Blueprint
from models.training.config import Fitting, Layers, Share


class MlpConfig(Fitting):
    layers: Layers = Field([256], description="The width of each hidden layer.")
    activation: Activation = "relu"
    dropout: Share = Field(0.5, description="Of each hidden layer.")
    input_dropout: Share = Field(0.2, description="Of the inputs that a transcript's rows switch on.")
    thinning: Share = Field(0.0, description="The largest share of a transcript's rows that an example loses.")
    batch_norm: bool = Field(False, description="Before each activation.")
    use_grades: bool = Field(True, description="Whether grades are an input, beside the list of courses.")


class Encoder(nn.Module):
    """The first layer adds up the weights of the inputs that are on, so its cost follows the transcript's length."""

    def __init__(self, config: MlpConfig, blueprint: Blueprint, seasonal: bool = False) -> None:
        super().__init__()
        self.config, self.features = config, Features(blueprint, config.use_grades, seasonal)
        self.embedding = nn.Parameter(torch.randn(self.features.size, config.layers[0]).mul_(0.02))
        self.layers = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(config.layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in config.layers if config.batch_norm)

    def forward(self, query: ChoiceQuery) -> Tensor:
        config, hidden = self.config, self._first_layer(query)
        for depth in range(len(config.layers)):
            if depth:
                hidden = self.layers[depth - 1](hidden)
            if config.batch_norm:
                hidden = self.norms[depth](hidden)
            hidden = ACTIVATIONS[config.activation](hidden)
            if self.training:
                hidden = torch.dropout(hidden, config.dropout, True)
        return hidden

    def _first_layer(self, query: ChoiceQuery) -> Tensor:
        config, history = self.config, query.history
        if self.training:
            # Thinning transcripts by varying amounts teaches the network short ones as well as long ones.
            thinning = torch.rand(history.count).numpy() * config.thinning
            history = history.where(torch.rand(len(history)).numpy() >= thinning[history.student])
        index, offsets, values = self.features.of_rows(history)
        if self.training:
            kept = np.flatnonzero(torch.rand(len(index)).numpy() >= config.input_dropout)
            index, offsets, values = index[kept], kept.searchsorted(offsets), values[kept] / (1 - config.input_dropout)
        # Each student's own inputs are one more bag, so that the table is read, and its gradient made, only once.
        own = self.features.of_students(query)
        index = np.append(index, own)
        offsets = np.append(offsets, offsets[-1] + own.shape[1] * np.arange(1, len(own) + 1))
        bags = sum_rows(self.embedding, index, offsets, np.append(values, np.ones(own.size, np.float32)))
        return bags[: len(own)] + bags[len(own) :]
