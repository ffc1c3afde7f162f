"""The forms that `lk.normal` takes, by the number of columns and the kind of covariance."""
