import { createApp } from "vue/dist/vue.esm-bundler.js";
import { createRouter, createWebHashHistory } from "vue-router";

const ferns = await (await fetch("/ferns.json")).json();

const List = {
  data: () => ({ ferns }),
  template: `<h1>Ferns</h1>
    <p v-for="(fern, id) in ferns">
      <router-link :to="{ path: '/fern', query: { id } }">{{ fern.name }}</router-link>
    </p>`,
};
const Fern = {
  data: () => ({ ferns }),
  template: `<h1>{{ ferns[$route.query.id].name }}</h1>
    <p>{{ ferns[$route.query.id].home }}</p>
    <router-link to="/care#water">How to water it</router-link>`,
};
const Care = { template: `<h1>Care</h1><p id="water">Mist the fronds each morning.</p>` };

const routes = [
  { path: "/", component: List },
  { path: "/fern", component: Fern },
  { path: "/care", component: Care },
];
createApp({ template: `<nav><router-link to="/">All</router-link></nav><main><router-view /></main>` })
  .use(createRouter({ history: createWebHashHistory(), routes }))
  .mount("#app");
