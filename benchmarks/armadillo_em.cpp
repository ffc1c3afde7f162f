// Runs EM passes of Armadillo's gmm_full, from a start that the benchmark wrote.
// Usage: armadillo_em FILE ROWS COLUMNS COMPONENTS PASSES
// FILE holds doubles: the rows, then the means. Prints the seconds and the mean log-likelihood.
#include <armadillo>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>

int main(int count, char** words) {
  if (count != 6) return 2;
  const arma::uword rows = std::stoul(words[2]), columns = std::stoul(words[3]);
  const arma::uword components = std::stoul(words[4]), passes = std::stoul(words[5]);
  arma::mat data(columns, rows), means(columns, components);
  std::ifstream file(words[1], std::ios::binary);
  for (arma::mat* matrix : {&data, &means})
    file.read(reinterpret_cast<char*>(matrix->memptr()), matrix->n_elem * sizeof(double));
  if (!file) return 1;

  arma::cube covariances(columns, columns, components);
  covariances.each_slice() = arma::mat(columns, columns, arma::fill::eye);
  arma::gmm_full model;
  model.set_params(means, covariances, arma::rowvec(components, arma::fill::ones) / components);

  const auto began = std::chrono::steady_clock::now();
  if (!model.learn(data, components, arma::eucl_dist, arma::keep_existing, 0, passes, 0.0, false))
    return 1;
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - began;
  std::printf("%.9f %.17g\n", seconds.count(), model.avg_log_p(data));
}
