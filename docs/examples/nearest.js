// The script of nearest.html. It lists the cities nearest to a point, from a dataset that lies beside the page.
import { open } from 'geoshard/web';

const [form, list, problem] = ['form', 'ol', 'p'].map((name) => document.querySelector(name));
const opening = open('cities');
let search = new AbortController();

async function show() {
  search.abort();
  search = new AbortController();
  const { signal } = search;
  const { x, y, where } = Object.fromEntries(new FormData(form));
  list.replaceChildren();
  problem.textContent = '';
  try {
    const nearest = (await opening).knn({ near: [Number(x), Number(y)], k: 5, where: where || undefined, signal });
    for await (const { properties } of nearest) {
      const item = list.appendChild(document.createElement('li'));
      item.textContent = `${properties.name}, ${Math.round(properties.distance / 1000)} km`;
    }
  } catch (error) {
    if (!signal.aborted) problem.textContent = error.message;
  }
}

form.addEventListener('submit', (event) => {
  event.preventDefault();
  show();
});
show();
